//! Attributes: their types, units, lists and patterns.

use std::sync::Arc;

use regather_record::{Category, CellKind, Mistake, Mistakes, Place, Semantics, ValueType};
use regex::Regex;

use crate::Notation;
use crate::definition::{AttributeSettings, items};
use crate::measure::{Conversion, Measure, Unconvertible};
use crate::naming::{translate_pattern, whole_match};
use crate::spellings::Spellings;

/// An attribute or association type of a [`Library`](crate::Library).
#[derive(Clone, Debug)]
pub struct AttributeDef {
    /// Its position in [`Library::attributes`](crate::Library::attributes).
    pub index: usize,
    /// Its ID, which values are published under.
    pub id: String,
    /// The name that people know it by.
    pub name: String,
    /// The type of its values.
    pub value_type: ValueType,
    /// The category of its targets, if it is an association type.
    pub association: Option<Category>,
    /// The measure that its units belong to.
    pub measure: Option<Arc<Measure>>,
    /// The unit to which its values are converted.
    pub unit: Option<String>,
    /// With a `unit`, the way to it from each unit of the measure.
    pub(crate) conversions: Vec<Result<Conversion, Unconvertible>>,
    list: Option<Arc<ValueList>>,
    pattern: Option<(String, Regex)>,
    pub(crate) semantics: Semantics,
}

/// The values that an attribute may have.
#[derive(Debug, Default)]
pub(crate) struct ValueList {
    values: Vec<String>,
    spellings: Spellings,
}

impl ValueList {
    pub(crate) fn new(values: impl IntoIterator<Item = String>) -> ValueList {
        let mut list = ValueList::default();
        for value in values {
            if list.spellings.add(&value, list.values.len()) == list.values.len() {
                list.values.push(value);
            }
        }
        list
    }
}

impl AttributeDef {
    pub(crate) fn new(
        (index, id): (usize, &str),
        settings: &AttributeSettings,
        measure: Option<Arc<Measure>>,
        shared_list: Option<Arc<ValueList>>,
        semantics: Semantics,
        mistakes: &mut Mistakes,
    ) -> AttributeDef {
        let place = Place::new(["attribute", id]);
        let implied = if settings.unit.is_some() { ValueType::Number } else { ValueType::Text };
        let pattern = settings.pattern.as_ref().and_then(|pattern| {
            let translated = translate_pattern(pattern, semantics, place.join("pattern"));
            let translated = mistakes.absorb(translated.map_err(Mistakes::from))?;
            let regex = mistakes.absorb(whole_match(&translated, false, place.join("pattern")))?;
            Some((pattern.clone(), regex))
        });
        let mut attribute = AttributeDef {
            index,
            id: id.to_owned(),
            name: settings.name.as_deref().unwrap_or(id).to_owned(),
            value_type: settings.r#type.unwrap_or(implied),
            association: settings.association,
            measure,
            unit: None,
            conversions: Vec::new(),
            list: shared_list,
            pattern,
            semantics,
        };
        attribute.add_values(items(&settings.values), &place, mistakes);
        // A measure that the library lacks has been reported already.
        if let Some(unit) = &settings.unit
            && attribute.measure.is_some() == settings.measure.is_some()
            && let Err(mistake) = attribute.convert_to(unit, place.join("unit"))
        {
            mistakes.push(mistake);
        }
        if attribute.association.is_some()
            && (attribute.value_type != ValueType::Text || settings.measure.is_some())
        {
            let message =
                "an association's values are IDs, so it has no `type`, `measure` or `unit`";
            mistakes.add(place.join("association"), message);
        }
        attribute
    }

    /// Lists these values after the shared ones, each in the form in which it is published.
    fn add_values(&mut self, own: &[String], place: &Place, mistakes: &mut Mistakes) {
        if own.is_empty() && (self.list.is_none() || self.value_type == ValueType::Text) {
            return;
        }
        // A stored library must mean the same in any year, so two-digit years have a fixed one.
        let mut notation = Notation::new(2030);
        // A library's numbers have a decimal point, as TOML's do.
        notation.kind = CellKind::Number;
        let published = self.values().iter().chain(own).filter_map(|value| {
            let mut text = String::new();
            let written = self.write_typed(value, false, &notation, &mut text);
            let setting = if own.contains(value) { "values" } else { "list" };
            written
                .map_err(|invalid| mistakes.add(place.join(setting), invalid.to_string()))
                .ok()?;
            Some(text)
        });
        self.list = Some(Arc::new(ValueList::new(published)));
    }

    fn convert_to(&mut self, unit: &str, place: Place) -> Result<(), Mistake> {
        let Some(measure) = &self.measure else {
            return Err(Mistake::new(place, "a `unit` needs a `measure`"));
        };
        if !matches!(self.value_type, ValueType::Number | ValueType::Integer) {
            return Err(Mistake::new(place, "only numbers can be converted to a `unit`")
                .with_help("set `type = \"number\"`"));
        }
        let Some(target) = measure.find(unit) else {
            let message = format!("the measure `{}` has no unit `{unit}`", measure.id);
            return Err(Mistake::new(place, message).suggest(unit, measure.units()));
        };
        if !measure.has_factor(target) && measure.units().len() > 1 {
            let message = format!("nothing can be converted to `{unit}`, as it has no `factor`");
            return Err(Mistake::new(place, message).with_help("a base unit has `factor = 1`"));
        }
        let units = 0..measure.units().len();
        self.conversions = units.map(|from| measure.conversion(from, target)).collect();
        self.unit = Some(measure.unit(target).to_owned());
        Ok(())
    }

    /// Whether [`settle`](Self::settle) would never change a value or its unit.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.value_type == ValueType::Text && self.measure.is_none() && self.list.is_none()
    }

    /// Whether its values must come from a list.
    #[inline]
    pub fn has_list(&self) -> bool {
        self.list.is_some()
    }

    /// The listed values, in order.
    pub fn values(&self) -> &[String] {
        self.list.as_ref().map_or(&[], |list| &list.values)
    }

    /// A value as it is listed, matched ignoring case.
    #[inline]
    pub fn listed(&self, value: &str) -> Option<&str> {
        let list = self.list.as_ref()?;
        Some(&list.values[list.spellings.find(value)?])
    }

    /// Its pattern, as written.
    pub fn pattern(&self) -> Option<&str> {
        self.pattern.as_ref().map(|(written, _)| written.as_str())
    }

    /// Whether the whole value matches its pattern. Without a pattern every value does.
    #[inline]
    pub fn fits_pattern(&self, value: &str) -> bool {
        self.pattern.as_ref().is_none_or(|(_, regex)| regex.is_match(value))
    }
}
