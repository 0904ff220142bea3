//! Logs that grow and are rotated while their rows are added.

use super::Sandbox;
use super::repeats::{INBOX, configure_add};

in_both!(
    half_written_line_of_a_grown_file_is_loaded_whole,
    rotated_log_loads_once_it_is_incremental,
    renamed_connector_keeps_its_mark,
    connector_with_other_files_has_its_own_mark,
    renamed_incremental_column_needs_a_start_time,
);

const INCREMENTAL: &str = "file_path = 'in', incremental_column = 'at'";

fn half_written_line_of_a_grown_file_is_loaded_whole(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/log.csv", "id,n\nA,1\n").transfer("c", 0);
    site.append_to_file("in/log.csv", "B,2").transfer("c", 1);
    assert_eq!(site.findings(), ["truncated-file"]);
    site.append_to_file("in/log.csv", "5\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|1", "B|25"]);
}

fn rotated_log_loads_once_it_is_incremental(site: &Sandbox) {
    configure_add(site, INBOX, "");
    site.file("in/log.csv", "id,n,at\nA,1,2020-01-01\n").transfer("c", 0);
    site.append_to_file("in/log.csv", "A,10,2020-01-02\n")
        .rename_file("in/log.csv", "in/log-1.csv");
    site.file("in/log.csv", "id,n,at\nA,100,2020-01-03\n");
    assert!(site.run("transfer c", 1).1.contains("incremental_column"));
    site.replace_setting(INBOX, INCREMENTAL).transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|111"]);
}

fn renamed_connector_keeps_its_mark(site: &Sandbox) {
    configure_add(site, INCREMENTAL, "");
    site.file("in/1.csv", "id,n,at\nA,1,2020-01-01\nA,10,2020-01-02\n").transfer("c", 0);
    site.remove_file("in/1.csv").file("in/2.csv", "id,n,at\nA,10,2020-01-02\nA,100,2020-01-03\n");
    site.replace_setting("connector.c", "connector.renamed");
    assert_eq!(site.transfer("renamed --dry-run", 0), [1, 1, 0]);
    site.transfer("renamed", 0);
    assert_eq!(site.rows("total"), ["A|111"]);
}

fn connector_with_other_files_has_its_own_mark(site: &Sandbox) {
    configure_add(site, INCREMENTAL, "");
    site.file("in/log.csv", "id,n,at\nA,1,2020-01-02\n").transfer("c", 0);
    site.replace_setting("connector.c", "connector.d").replace_setting("'in'", "'other'");
    site.file("other/log.csv", "id,n,at\nA,10,2020-01-01\n").transfer("d", 0);
    assert_eq!(site.rows("total"), ["A|11"]);
}

fn renamed_incremental_column_needs_a_start_time(site: &Sandbox) {
    configure_add(site, INCREMENTAL, "");
    site.file("in/log.csv", "id,n,at\nA,1,2020-01-01\n").transfer("c", 0);
    site.file("in/log.csv", "id,n,time\nA,1,2020-01-01\nA,10,2020-01-03\n");
    assert!(
        site.replace_setting("'at'", "'time'").run("transfer c", 1).1.contains("last_scanned_on")
    );
    site.replace_setting("'time'", "'time', last_scanned_on = '2020-01-02'").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|11"]);
}
