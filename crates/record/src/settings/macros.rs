//! The macros that declare settings and keywords.

/// Declares a table of settings. Each becomes an optional field and a setter of the same name.
/// `name | "other spelling": Type` also accepts that spelling.
///
/// ```
/// use regather_record::settings::Setting;
/// use regather_record::{Mistakes, Place};
///
/// regather_record::settings! {
///     /// How to knock.
///     pub struct Knock {
///         /// How many times.
///         knock_count: u32,
///     }
/// }
///
/// let table = toml::Value::Table("KnockCount = 3".parse()?);
/// let read = Knock::read(&table, &Place::default(), &mut Mistakes::default());
/// assert_eq!(read, Some(Knock::default().knock_count(3)));
/// # Ok::<(), toml::de::Error>(())
/// ```
#[macro_export]
macro_rules! settings {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $doc:literal])+ $field:ident $(| $alias:literal)*: $type:ident $(<$inner:ident $(<$innermost:ident>)?>)?,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, ::serde::Serialize, ::serde::Deserialize)]
        #[serde(default)]
        $visibility struct $name {
            $(
                $(#[doc = $doc])+
                #[serde(skip_serializing_if = "Option::is_none")]
                $visibility $field: Option<$type $(<$inner $(<$innermost>)?>)?>,
            )*
        }

        #[allow(dead_code, reason = "a private table may be set from TOML alone")]
        impl $name {
            $($crate::setter!($(#[doc = $doc])+ $visibility $field: $type $(<$inner $(<$innermost>)?>)?);)*
        }

        impl $crate::settings::Settings for $name {
            fn set(
                &mut self,
                name: &str,
                value: &$crate::settings::toml::Value,
                table: &$crate::Place,
                mistakes: &mut $crate::Mistakes,
            ) -> bool {
                use $crate::settings::{Setting, same_name};
                $(if same_name(name, stringify!($field).trim_start_matches("r#")) $(|| same_name(name, $alias))* {
                    self.$field = Setting::read(value, &table.join(name), mistakes);
                    return true;
                })*
                false
            }

            fn inherit(&mut self, parent: &Self) {
                $(if self.$field.is_none() {
                    self.$field.clone_from(&parent.$field);
                })*
            }

            fn given(&self) -> Vec<&'static str> {
                let all = [$((stringify!($field).trim_start_matches("r#"), self.$field.is_some())),*];
                all.into_iter().filter_map(|(name, given)| given.then_some(name)).collect()
            }

            fn describe() -> Vec<$crate::settings::Description> {
                vec![$($crate::settings::Description {
                    name: stringify!($field).trim_start_matches("r#"),
                    meaning: concat!($($doc),+).trim_start(),
                    schema: <$type $(<$inner $(<$innermost>)?>)? as $crate::settings::Setting>::schema(),
                }),*]
            }
        }

        impl $crate::settings::Setting for $name {
            fn read(
                value: &$crate::settings::toml::Value,
                place: &$crate::Place,
                mistakes: &mut $crate::Mistakes,
            ) -> Option<Self> {
                $crate::settings::read_table(value, place, mistakes)
            }

            fn schema() -> $crate::settings::serde_json::Value {
                $crate::settings::table_schema::<Self>()
            }
        }
    };
}

/// One setter. Numbers are taken as they are, so that a literal needs no suffix.
#[doc(hidden)]
#[macro_export]
macro_rules! setter {
    (@ $(#[$doc:meta])+ $visibility:vis $field:ident($value:ident: $type:ty) => $given:expr) => {
        $(#[$doc])+
        #[must_use]
        $visibility fn $field(mut self, $value: $type) -> Self {
            self.$field = Some($given);
            self
        }
    };
    ($(#[$doc:meta])+ $visibility:vis $field:ident: u32) => {
        $crate::setter!(@ $(#[$doc])+ $visibility $field(value: u32) => value);
    };
    ($(#[$doc:meta])+ $visibility:vis $field:ident: u64) => {
        $crate::setter!(@ $(#[$doc])+ $visibility $field(value: u64) => value);
    };
    ($(#[$doc:meta])+ $visibility:vis $field:ident: usize) => {
        $crate::setter!(@ $(#[$doc])+ $visibility $field(value: usize) => value);
    };
    ($(#[$doc:meta])+ $visibility:vis $field:ident: Vec<String>) => {
        $crate::setter!(@ $(#[$doc])+ $visibility
            $field(values: impl IntoIterator<Item = impl Into<String>>)
            => values.into_iter().map(Into::into).collect());
    };
    ($(#[$doc:meta])+ $visibility:vis $field:ident: $type:ty) => {
        $crate::setter!(@ $(#[$doc])+ $visibility $field(value: impl Into<$type>) => value.into());
    };
}

/// Declares a choice among keywords. `enum Name by 3 { .. }` reads only three letters of each.
/// `Variant = "name" | "other spelling"` gives the spellings; the first is the one shown.
#[macro_export]
macro_rules! keywords {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident $(by $letters:literal)? {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $alias:literal)*,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        #[allow(dead_code, reason = "a private choice may be read from TOML alone")]
        impl $name {
            /// Every choice.
            $visibility const ALL: &[$name] = &[$($name::$variant,)*];

            /// The keyword, as the docs spell it.
            $visibility fn name(self) -> &'static str {
                match self { $($name::$variant => $word,)* }
            }

            fn find(text: &str, place: &$crate::Place) -> Result<Self, $crate::Mistake> {
                let keywords = [$(($word, $name::$variant), $(($alias, $name::$variant),)*)*];
                let letters = [$($letters,)? usize::MAX][0];
                $crate::settings::find_keyword(text, &keywords, letters, place)
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::Mistake;

            fn from_str(text: &str) -> Result<Self, $crate::Mistake> {
                Self::find(text, &$crate::Place::default())
            }
        }

        impl $crate::settings::Setting for $name {
            fn read(
                value: &$crate::settings::toml::Value,
                place: &$crate::Place,
                mistakes: &mut $crate::Mistakes,
            ) -> Option<Self> {
                let text = <String as $crate::settings::Setting>::read(value, place, mistakes)?;
                Self::find(&text, place).map_err(|mistake| mistakes.push(mistake)).ok()
            }

            fn schema() -> $crate::settings::serde_json::Value {
                $crate::settings::serde_json::json!({ "type": "string", "examples": [$($word),*] })
            }
        }
    };
}
