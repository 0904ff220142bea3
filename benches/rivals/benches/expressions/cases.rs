//! The five kinds of expression in each language, and the rows that they run on.

use regather_expr::Decimal;

/// Splits `12.5 bar` into its value and its unit.
pub const QUANTITY: &str = r"^([-+0-9.]+)\s*(.*)$";

pub struct Case {
    pub name: &'static str,
    pub fields: &'static [&'static str],
    pub regather: &'static str,
    pub rhai: &'static str,
    pub cel: &'static str,
    pub zen: &'static str,
}

/// Rhai and CEL have no regex replacement, so each is given `quantity`, a host function around a
/// regex that is compiled once. The rivals compare text heeding case, which is less work.
pub const CASES: [Case; 5] = [
    Case {
        name: "membership",
        fields: &["status"],
        regather: "<< @status in ['unknown', 'tbd', 'removed', 'spare'] >>",
        rhai: r#"switch status { "unknown" | "tbd" | "removed" | "spare" => true, _ => false }"#,
        cel: "status in ['unknown', 'tbd', 'removed', 'spare']",
        zen: "status in ['unknown', 'tbd', 'removed', 'spare']",
    },
    Case {
        name: "condition",
        fields: &["qty", "status", "area"],
        regather: "<< @qty > 250 and @status != 'removed' or @area starts 'A1' >>",
        rhai: r#"qty > 250 && status != "removed" || area.starts_with("A1")"#,
        cel: "qty > 250 && status != 'removed' || area.startsWith('A1')",
        zen: "qty > 250 and status != 'removed' or startsWith(area, 'A1')",
    },
    Case {
        name: "text",
        fields: &["area", "tag"],
        regather: "<< @area & '/' & @tag.trim.toUpper >>",
        rhai: r#"let id = tag; id.trim(); id.make_upper(); area + "/" + id"#,
        cel: "area + '/' + tag.trim().upperAscii()",
        zen: "area + '/' + upper(trim(tag))",
    },
    Case {
        name: "regex",
        fields: &["pressure"],
        regather: r"<< @pressure.replace(/^([-+0-9.]+)\s*(.*)$/, '$2:$1') >>",
        rhai: r#"quantity(pressure, "$2:$1")"#,
        cel: "quantity(pressure, '$2:$1')",
        zen: r"map([extract(pressure, '^([-+0-9.]+)\s*(.*)$')], #[2] + ':' + #[1])[0]",
    },
    Case {
        name: "arithmetic",
        fields: &["price", "qty"],
        regather: "<< (@price * @qty + 12.5) * 1.2 >>",
        rhai: "(price * qty + HANDLING) * TAX",
        cel: "(price * double(qty) + 12.5) * 1.2",
        zen: "(price * qty + 12.5) * 1.2",
    },
];

/// A cell. Regather gets it as text, as a file has it; the rivals get numbers ready parsed.
#[derive(Clone, Debug)]
pub enum Input {
    Text(String),
    Whole(i64),
    Number(Decimal),
}

impl Input {
    pub fn to_text(&self) -> String {
        match self {
            Input::Text(text) => text.clone(),
            Input::Whole(number) => number.to_string(),
            Input::Number(number) => number.to_string(),
        }
    }
}

pub type Rows = Vec<Vec<Input>>;

/// Rows in which each field has at most `distinct` different values, in no order.
pub fn rows(case: &Case, count: u64, distinct: u64) -> Rows {
    let row = |row: u64| {
        let pick = move |column: u64| scramble(scramble(row * 8 + column) % distinct);
        case.fields.iter().zip(0..).map(|(field, column)| input(field, pick(column))).collect()
    };
    (0..count).map(row).collect()
}

fn input(field: &str, random: u64) -> Input {
    let choose = |words: &[&'static str]| words[(random >> 40) as usize % words.len()];
    Input::Text(match field {
        "qty" => return Input::Whole((random % 1000) as i64),
        "price" => return Input::Number(Decimal::new((random % 1_000_000) as i64, 2)),
        "status" if random % 4 == 0 => choose(&["unknown", "tbd", "removed", "spare"]).to_owned(),
        "status" => format!("{} {}", choose(&["installed", "tested", "shipped"]), random % 9973),
        "area" => format!("A{}", random % 4000),
        "tag" => {
            format!("{}-{}{}", choose(&["p", " psv", "FT"]), random % 99991, choose(&["", "a "]))
        }
        _ => format!("{}.{}{}", random % 997, random % 10, choose(&[" bar", "kPa", " °C", ""])),
    })
}

fn scramble(seed: u64) -> u64 {
    (0..3).fold(seed + 1, |state, _| (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
