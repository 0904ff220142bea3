//! Rows and objects as a host's own structs, through serde.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::{BorrowedStrDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use crate::pattern::read_boolean;
use crate::settings::same_name;
use crate::{Cell, Object, Row, Value, text};

/// A row or object does not fit the struct that it was read into.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DeserializeError(String);

impl de::Error for DeserializeError {
    fn custom<T: Display>(message: T) -> Self {
        DeserializeError(message.to_string())
    }
}

type Result<T> = std::result::Result<T, DeserializeError>;

impl<'a> Row<'a> {
    /// Reads the cells as the fields of a struct, as [`Object::deserialize`] reads attributes.
    pub fn deserialize<T: Deserialize<'a>>(&self) -> Result<T> {
        T::deserialize(Record(self.named().map(|(name, cell)| (name, Texts::Cell(cell)))))
    }
}

impl Object {
    /// Reads the object as a struct whose fields are named `id`, `category`, `context`, `class` or
    /// `name`, or after an attribute or association type. `design_pressure` matches
    /// `Design Pressure`, and `design_pressure_uom` is its unit.
    ///
    /// Numbers and flags are parsed. An `Option` is `None` for a blank, and a `Vec` takes one value
    /// or several; give it `#[serde(default)]` if there may be none.
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        let one = |text: &'a str| Texts::Cell(Cell::Text(text));
        let head = [
            ("id", Some(self.id.as_str())),
            ("category", Some(self.category.name())),
            ("context", self.context.as_deref()),
            ("class", self.class.as_deref()),
            ("name", self.name.as_deref()),
        ];
        let mut fields: Vec<(String, Texts<'a>)> = Vec::new();
        fields.extend(head.iter().filter_map(|&(name, text)| Some((name.to_owned(), one(text?)))));
        for attribute in &self.attributes {
            let taken = fields.iter().any(|(name, _)| *name == attribute.name);
            let name = format!("{}{}", if taken { "attribute." } else { "" }, attribute.name);
            fields.extend(attribute.unit.as_deref().map(|unit| (format!("{name}.uom"), one(unit))));
            fields.push(match &attribute.value {
                Value::Text(text) => (name, one(text)),
                Value::List(values) => (name, Texts::Several(values)),
            });
        }
        let links = self.associations.iter();
        fields.extend(links.map(|links| (links.name.clone(), Texts::Several(&links.targets))));
        T::deserialize(Record(fields.iter().map(|(name, texts)| (name.as_str(), *texts))))
    }
}

/// Named values, which deserialize as a map or struct.
struct Record<I>(I);

impl<'de, 'n, I: Iterator<Item = (&'n str, Texts<'de>)>> Deserializer<'de> for Record<I> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Entries { rest: self.0, current: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let mut entries: Vec<_> = self.0.collect();
        for field in fields {
            if entries.iter().all(|(name, _)| name != field) {
                let mut names = entries.iter_mut().map(|(name, _)| name);
                if let Some(name) = names.find(|name| fits(name, field) && !fields.contains(name)) {
                    *name = field;
                }
            }
        }
        Record(entries.into_iter()).deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

fn fits(name: &str, field: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(name).eq(letters(field))
}

struct Entries<'de, 'n, I> {
    rest: I,
    current: Option<(&'n str, Texts<'de>)>,
}

impl<'de, 'n, I: Iterator<Item = (&'n str, Texts<'de>)>> de::MapAccess<'de>
    for Entries<'de, 'n, I>
{
    type Error = DeserializeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.current = self.rest.next();
        self.current.map(|(name, _)| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (name, texts) = self.current.unwrap_or(("", Texts::Cell(Cell::Absent)));
        seed.deserialize(texts).map_err(|error| DeserializeError(format!("{name}: {error}")))
    }
}

/// The values of one field.
#[derive(Clone, Copy)]
enum Texts<'de> {
    Cell(Cell<'de>),
    Several(&'de [String]),
}

impl<'de> Texts<'de> {
    fn values(self) -> impl Iterator<Item = &'de str> {
        let (cell, several) = match self {
            Texts::Cell(cell) if cell.is_unset() => (Cell::Absent, &[][..]),
            Texts::Cell(cell) => (cell, &[][..]),
            Texts::Several(values) => (Cell::Absent, values),
        };
        cell.values().chain(several.iter().map(String::as_str))
    }

    fn single(self) -> Result<&'de str> {
        let mut values = self.values();
        match (values.next(), values.next()) {
            (first, None) => Ok(first.unwrap_or_default()),
            _ => Err(DeserializeError("it has several values, so the field must be a Vec".into())),
        }
    }

    fn parse<T: FromStr>(self, wanted: &str) -> Result<T> {
        self.single()?.trim().parse().or_else(|_| self.misfit(wanted))
    }

    fn misfit<T>(self, wanted: &str) -> Result<T> {
        Err(DeserializeError(match self.single()? {
            "" => "it is blank, so the field must be an Option".into(),
            text => format!("`{}` is not {wanted}", text::excerpt(text)),
        }))
    }
}

impl<'de> IntoDeserializer<'de, DeserializeError> for Texts<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! numbers {
    ($($deserialize:ident $visit:ident $type:ty,)*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.parse(concat!("a number of type ", stringify!($type)))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Texts<'de> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Texts::Cell(Cell::Text(text)) => visitor.visit_borrowed_str(text),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.single()?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let flag = read_boolean(self.single()?).or_else(|_| self.misfit("true or false"))?;
        visitor.visit_bool(flag)
    }

    numbers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
        deserialize_f32 visit_f32 f32, deserialize_f64 visit_f64 f64,
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.values().all(|text| text.trim().is_empty()) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let values = self.values().map(|text| Texts::Cell(Cell::Text(text)));
        SeqDeserializer::new(values).deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let text = self.single()?;
        let loose = variants.iter().find(|name| !variants.contains(&text) && same_name(name, text));
        visitor.visit_enum(BorrowedStrDeserializer::new(loose.copied().unwrap_or(text)))
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier ignored_any
    }
}
