//! The choice of rows, where it meets a register's state.

use crate::sandbox::Sandbox;

fn project(settings: &str) -> Sandbox {
    let register = "[register.tags]\ncategory = 'Tag'\nregister_type = 'Primary'\n\
                    id_column = 'Tag'\nfile_name = '*.csv'\n";
    let sandbox = Sandbox::new();
    sandbox.write("regather.toml", format!("{register}{settings}"));
    sandbox
}

fn ids(sandbox: &Sandbox) -> String {
    sandbox.on_terminal("regather export --format csv | cut -d, -f1 | xargs").1.trim().to_owned()
}

#[test]
fn a_mended_file_is_not_too_old_for_an_incremental_scan() {
    let sandbox = project("incremental_column = 'At'");
    sandbox.write("a.csv", "Tag,When\nP-1,2024-01-01\n").write("b.csv", "Tag,At\nP-2,2024-01-02\n");
    assert_eq!(sandbox.on_terminal("regather run").0, 1);
    sandbox.write("a.csv", "Tag,At\nP-1,2024-01-01\n");
    assert_eq!(sandbox.on_terminal("regather run").0, 0);
    assert_eq!(ids(&sandbox), "id P-1 P-2");
}

#[test]
fn a_file_that_has_lost_the_filters_column_is_rejected() {
    let sandbox = project("row_filter = \"<< @State != 'void' >>\"");
    sandbox.write("a.csv", "Tag,State\nP-1,live\nP-2,void\n");
    assert_eq!(sandbox.on_terminal("regather run").0, 0);
    sandbox.write("a.csv", "Tag,Status\nP-1,live\nP-2,void\n");
    let (code, shown) = sandbox.on_terminal("regather run");
    assert!(code == 1 && shown.contains("missing-column"), "{shown}");
    assert_eq!(ids(&sandbox), "id P-1");
}
