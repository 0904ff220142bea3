//! Settings that cannot work.

use regather_reader::ReadSettings;
use regather_record::settings::{Setting, toml};
use regather_record::{Mistakes, Place};

/// The settings at fault in a TOML table.
fn faults(table: &str) -> Vec<String> {
    let (mut mistakes, place) = (Mistakes::default(), Place::default());
    let table = table.parse().map(toml::Value::Table);
    let settings = table.ok().and_then(|table| ReadSettings::read(&table, &place, &mut mistakes));
    let Some(settings) = settings else { return vec!["the table".to_owned()] };
    mistakes.absorb(settings.check(&place));
    mistakes.0.iter().map(|mistake| mistake.place.to_string()).collect()
}

#[test]
fn sound_settings_pass() {
    for table in ["header_row = '3:5'\nsheet = 2", "content_type = 'TSV relaxed'\ntext_quote = ''"]
    {
        assert_eq!(faults(table), [""; 0]);
    }
}

#[test]
fn each_impossible_setting_is_named() {
    for (table, setting) in [
        ("encoding = 'klingon'", "encoding"),
        ("header_row = '5:3'", "header_row"),
        ("header_row = '0:3'", "header_row"),
        ("header_row = 'top'", "header_row"),
        ("header_row = 3\nfirst_data_row = 3", "first_data_row"),
        ("text_delimiter = ''", "text_delimiter"),
        ("text_delimiter = ';;'\ntext_end_of_line = ';'", "text_delimiter"),
        ("text_quote = '<>'", "text_quote"),
        ("text_delimiter = '/'\ntext_escape = '/'", "text_escape"),
        ("content_type = 'fixed'", "content_type"),
        ("field_widths = [3, 0]", "field_widths"),
        ("field_widths = [3]\ncontent_type = 'csv'", "field_widths"),
        ("field_widths = [3]\nfield_names = ['a', 'b']", "field_names"),
        ("max_record_bytes = 4000000000", "max_record_bytes"),
    ] {
        assert_eq!(faults(table), [setting], "{table}");
    }
}
