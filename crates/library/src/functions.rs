//! The functions that expressions can call while a register is interpreted.

use regather_expr::Function;
use regather_record::Category;
use regather_record::text::excerpt;
use rust_decimal::Decimal;

use crate::{AttributeDef, ClassDef, Library};

/// The library as one register sees it.
#[derive(Clone)]
struct View {
    library: Library,
    nomenclature: Option<String>,
    category: Category,
}

impl Library {
    /// The library functions for the expressions of a register with this nomenclature and category.
    pub fn functions(&self, nomenclature: Option<&str>, category: Category) -> Vec<Function> {
        let nomenclature = nomenclature.map(str::to_owned);
        let view = View { library: self.clone(), nomenclature, category };
        let makers = [
            View::lookup_class,
            View::class_attributes,
            View::attribute_name,
            View::measure_units,
            View::enumeration_item,
            View::convert_unit,
            View::resolve_id,
            View::discover_numbers,
        ];
        makers.map(|make| make(view.clone()).family("Library")).into()
    }
}

impl View {
    fn class(&self, text: &str) -> Option<&ClassDef> {
        self.library.find_class(text, self.nomenclature.as_deref(), self.category)
    }

    fn attribute(&self, text: &str) -> Option<&AttributeDef> {
        self.library.find_attribute(text, self.nomenclature.as_deref())
    }

    fn lookup_class(self) -> Function {
        Function::new("lookupClass", move |text: &str| Some(self.class(text)?.id.clone()))
            .describe("text", "The ID of the class that the text names, or null.")
            .example("lookupClass('Centrifugal pump')", "'pump'")
            .example("lookupClass('widget')", "null")
    }

    fn class_attributes(self) -> Function {
        let attributes = move |class: &str| {
            let (library, class) = (&self.library, self.class(class)?);
            let required = library.required(class, self.category).iter();
            let all = required.chain(library.optional(class, self.category));
            Some(all.map(|&at| library.attributes()[at].id.clone()).collect::<Vec<_>>())
        };
        Function::new("getClassAttributes", attributes)
            .describe(
                "class",
                "The IDs of a class's attributes, inherited ones too: the required, then the optional.",
            )
            .example("getClassAttributes('pump')", "['status', 'design-pressure', 'shown-on']")
    }

    fn attribute_name(self) -> Function {
        Function::new("getAttributeName", move |text: &str| {
            Some(self.attribute(text)?.name.clone())
        })
        .describe("attribute", "The name of the attribute that an ID or header means, or null.")
        .example("getAttributeName('design-pressure')", "'Design pressure'")
    }

    fn measure_units(self) -> Function {
        let units = move |text: &str| {
            let of_attribute = || self.attribute(text)?.measure.as_ref();
            let measure = self.library.find_measure(text).or_else(of_attribute)?;
            Some(measure.units().map(str::to_owned).collect::<Vec<_>>())
        };
        Function::new("getMeasureUnits", units)
            .describe("measure", "The units of a measure, or of an attribute's measure.")
            .example("getMeasureUnits('pressure')", "['bar', 'kPa']")
    }

    fn enumeration_item(self) -> Function {
        let item = move |attribute: &str, value: &str| {
            self.attribute(attribute)?.listed(value).map(str::to_owned)
        };
        Function::new("getEnumerationItem", item)
            .describe("attribute, value", "The value as the attribute lists it, or null.")
            .example("getEnumerationItem('status', 'INSTALLED')", "'Installed'")
    }

    fn convert_unit(self) -> Function {
        let convert = move |value: Decimal, from: &str, to: &str| {
            self.convert(value, from, to).map_err(|why| {
                format!("cannot convert from `{}` to `{}`: {why}", excerpt(from), excerpt(to))
            })
        };
        Function::new("convertUnit", convert)
            .describe("value, from, to", "A number in another unit of the same measure.")
            .example("convertUnit(250, 'kPa', 'bar')", "2.5")
    }

    fn convert(&self, value: Decimal, from: &str, to: &str) -> Result<Decimal, String> {
        let measures = self.library.measures().iter();
        let mut results = measures.filter_map(|measure| {
            let conversion = measure.conversion(measure.find(from)?, measure.find(to)?);
            Some((measure, conversion.and_then(|conversion| conversion.apply(value))))
        });
        let (measure, result) = results.next().ok_or("no measure has both units")?;
        match results.find(|(_, other)| *other != result) {
            Some((other, _)) => {
                Err(format!("the measures `{}` and `{}` disagree", measure.id, other.id))
            }
            None => result.map(|number| number.normalize()).map_err(|why| why.to_string()),
        }
    }

    fn resolve_id(self) -> Function {
        let resolve = move |text: &str, class: Option<&str>| {
            let (class, mut id) = (class.and_then(|class| self.class(class)), String::new());
            self.library.resolve_id(text, class, &mut id).then_some(id)
        };
        Function::new("resolveId", resolve)
            .describe(
                "text, class?",
                "The ID that the text loosely stands for, by the class's templates or by all; or null.",
            )
            .example("resolveId('1 pt 23a')", "'01-PT-0023A'")
    }

    fn discover_numbers(self) -> Function {
        Function::new("discoverNumbers", move |text: &str| self.library.discover_ids(text))
            .describe(
                "text",
                "The distinct IDs in free text that fit a template, corrected. One with a space in it must fit exactly.",
            )
            .example("discoverNumbers('Trips 1-P-7 and 01-VA-0012, 2 of 3.')", "['01-P-0007', '01-VA-0012']")
    }
}
