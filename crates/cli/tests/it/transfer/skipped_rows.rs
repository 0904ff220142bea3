//! A file is not deleted while it has rows that a table may lack.

use super::Sandbox;
use super::repeats::{INBOX, configure_add};

in_both!(
    file_that_starts_like_another_is_kept,
    repeated_files_load_takes_only_the_skipped_rows,
    next_delivery_may_replace_a_kept_file,
    file_loaded_with_other_settings_is_kept,
);

const DELETING: &str = "file_path = 'in', delete_when_done = true";

fn load_files_with_equal_first_rows(site: &Sandbox) {
    configure_add(site, DELETING, "");
    site.file("in/1.csv", "id,n\nA,8\n").file("in/2.csv", "id,n\nA,8\nB,5\n").transfer("c", 0);
}

fn file_that_starts_like_another_is_kept(site: &Sandbox) {
    load_files_with_equal_first_rows(site);
    assert!(site.run("transfer c", 0).1.contains("Kept 2.csv"));
    assert!(site.read("in/1.csv").is_none() && site.read("in/2.csv").is_some());
    assert_eq!(site.rows("total"), ["A|8", "B|5"]);
}

fn repeated_files_load_takes_only_the_skipped_rows(site: &Sandbox) {
    load_files_with_equal_first_rows(site);
    site.replace_setting(DELETING, "file_path = 'in', repeated_files = 'load'");
    assert_eq!(site.transfer("c", 0), [1, 1, 0]);
    site.replace_setting(INBOX, DELETING).transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|16", "B|5"]);
    assert_eq!(site.read("in/2.csv"), None);
}

fn next_delivery_may_replace_a_kept_file(site: &Sandbox) {
    load_files_with_equal_first_rows(site);
    site.file("in/2.csv", "id,n\nB,1\n").transfer("c", 0);
    assert_eq!(site.rows("total"), ["A|8", "B|6"]);
}

fn file_loaded_with_other_settings_is_kept(site: &Sandbox) {
    let filtering = "file_path = 'in', row_filter = '<< @n = 1 >>'";
    configure_add(site, filtering, "");
    site.file("in/a.csv", "id,n\nA,1\nB,2\n").transfer("c", 0);
    site.replace_setting(filtering, DELETING);
    for _ in 0..2 {
        assert!(site.run("transfer c", 0).1.contains("Kept a.csv"));
    }
    site.execute("DELETE FROM total");
    site.transfer("c --again", 0);
    assert_eq!(site.rows("total"), ["A|1", "B|2"]);
    assert_eq!(site.read("in/a.csv"), None);
}
