//! The project file, and how its mistakes are shown.

use std::fs;

use regather::{
    CaptureMethod, Category, Group, Id, Object, Pipeline, PipelineBuilder, Register, Source,
};
use tempfile::TempDir;

const TAGS: &str =
    "[register.tags]\ncategory = 'Tag'\nregister_type = 'Primary'\nid_column = 'Tag'\n";

fn project(text: &str) -> (TempDir, PipelineBuilder) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("regather.toml"), text).unwrap();
    let builder = Pipeline::builder().project(folder.path());
    (folder, builder)
}

/// What is shown for a project, with its folder left out.
fn shown(folder: &TempDir, builder: PipelineBuilder) -> String {
    builder.build().unwrap_err().to_string().replace(&format!("{}/", folder.path().display()), "")
}

fn mistakes(text: &str) -> String {
    let (folder, builder) = project(text);
    shown(&folder, builder)
}

fn delivered(builder: PipelineBuilder, register: &str, rows: &str) -> Object {
    let pipeline = builder.build().unwrap();
    pipeline.deliver(register, "a.csv", rows).unwrap();
    pipeline.snapshot().unwrap().objects(None).next().unwrap().unwrap()
}

#[test]
fn the_file_and_the_builder_end_in_the_same_model() {
    let (folder, written) = project(
        "[defaults]\nIgnoreEmpty = 'yes'\n[group.epc]\npriority = 2\n\
         [register.'epc/tags']\nCategory = 'Tags'\nRegisterType = 'primary'\nIDColumn = 'Tag'\n\
         capture_method = 'Full'\nfile_name = '*.csv'\n",
    );
    fs::write(folder.path().join("a.csv"), "Tag,N\nP-1,\n").unwrap();
    assert_eq!(written.build().unwrap().run().unwrap().run, 1);

    let tags = Register::primary("epc/tags", Category::Tag).id(Id::column("Tag"));
    let files = Source::files(format!("{}/*.csv", folder.path().display()));
    let coded = Pipeline::builder()
        .defaults(Group::new().ignore_empty(true))
        .group("epc", Group::new().priority(2))
        .register(tags.capture(CaptureMethod::Full).source(files))
        .state(folder.path().join(".regather"));
    let summary = coded.build().unwrap().run().unwrap();
    assert_eq!((summary.run, summary.files.unchanged), (1, 1));
}

#[test]
fn the_nearest_setting_wins_and_one_that_does_not_apply_is_ignored() {
    let (_folder, builder) = project(
        "[defaults]\ncategory = 'Doc'\nname_column = 'Title'\nclass_default = 'far'\nfile_path = 'in'\n\
         [group.a]\ncategory = 'Tag'\nclass_default = 'middle'\n\
         [group.'a/b']\nclass_default = 'near'\n\
         [group.'a/b/c']\nclass_default = 'own path'\n\
         [register.'a/b/c/d']\nregister_type = 'Tracker'\nid_column = 'Tag'\n\
         [register.'a/b/c']\nregister_type = 'Primary'\nid_column = 'Tag'\nname_expression = '<< @Tag >>!'\n\
         [register.linked]\nregister_type = 'Secondary'\nid_column = 'Tag'\nlinked_to = 'a/b/c'\n",
    );
    let Object { category, class, name, .. } = delivered(builder, "a/b/c", "Tag,Title\nP-1,Feed\n");
    assert_eq!(
        (category, class.as_deref(), name.as_deref()),
        (Category::Tag, Some("near"), Some("P-1!"))
    );
}

#[test]
fn the_builders_variables_override_the_files() {
    let (_folder, builder) =
        project(&format!("{TAGS}id_context = '<< $a & $b >>'\n[variables]\nA = 1\nb = 2\n"));
    assert_eq!(
        delivered(builder.variable("a", "x"), "tags", "Tag,N\nP-1,1\n").context.unwrap(),
        "x2"
    );
}

#[test]
fn an_inherited_mistake_is_shown_once_where_it_was_written() {
    let text = format!(
        "[defaults]\nDeleteWhere = \"<< @[\\u00e9\\\"].trimm >>\"\nid_column = 'Tag'\n{TAGS}{}",
        TAGS.replace("tags", "more").replace("'Tag'\nreg", "'Tog'\nreg")
    );
    let expected = r#"error: unknown function `trimm`
 --> regather.toml:2:31
  |
2 | DeleteWhere = "<< @[\u00e9\"].trimm >>"
  |                               ^^^^^
  |
  = help: did you mean `trim`?

error: `id_column` is not inherited
 --> regather.toml:3:1
  |
3 | id_column = 'Tag'
  | ^^^^^^^^^
  |
  = help: set it on each register

error: `Tog` is not one of Doc, Gen, Phy, Tag
 --> regather.toml:9:12
  |
9 | category = 'Tog'
  |            ^^^^^
  |
  = help: did you mean `Tag`?"#;
    assert_eq!(mistakes(&text), expected);
}

#[test]
fn a_file_saved_on_windows_has_its_mistakes_in_the_same_places() {
    let text = format!("{TAGS}delete_where = '''\n<< @A = 1 or\n   @B.trimm >>'''\npriorty = 1\n");
    assert!(mistakes(&text).contains("regather.toml:7:7"));
    assert_eq!(mistakes(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), mistakes(&text));
    assert!(mistakes(r#"state = "C:\data""#).contains("'single quotes'"));
}

#[test]
fn a_mistake_in_the_library_is_shown_in_its_file() {
    let (folder, builder) = project("library = 'classes.toml'\n");
    fs::write(folder.path().join("classes.toml"), "[class.pump]\n[class.x]\nextends = 'pmup'\n")
        .unwrap();
    assert!(shown(&folder, builder.clone()).contains("--> classes.toml:3:11"));
    fs::write(folder.path().join("classes.toml"), "[class.pump]\nname = Pump\n").unwrap();
    assert!(shown(&folder, builder).contains("--> classes.toml:2:8"));
}

#[test]
fn a_library_that_fails_to_load_is_the_only_mistake() {
    let resolving = format!("{TAGS}resolve_id = 'yes'\nresolve_references = 'yes'\n");
    assert_eq!(mistakes(&resolving).matches("no naming template").count(), 2);
    let shown = mistakes(&format!("library = 'gone.toml'\n{resolving}"));
    assert!(shown.contains("gone.toml") && shown.matches("error: ").count() == 1, "{shown}");
}

#[test]
fn a_name_without_a_value_is_the_only_mistake_in_its_setting() {
    let text = format!("library = '${{A}}'\ndefaults.file_path = 's3://${{B}}/${{C}}'\n{TAGS}");
    let shown = mistakes(&text);
    assert_eq!(shown.matches("error: ").count(), 3, "{shown}");
    assert_eq!(shown.matches("has no value").count(), 3, "{shown}");
}

#[test]
fn an_empty_name_in_a_path_has_no_value() {
    let (folder, builder) = project(&format!("{TAGS}file_path = '${{ROOT}}/inbox'"));
    let shown = shown(&folder, builder.resolver(|_| Some(String::new())));
    assert!(shown.contains("`${ROOT}` has no value"), "{shown}");
}

#[test]
fn a_misplaced_setting_is_told_where_it_belongs() {
    for (text, home) in [
        (format!("{TAGS}CaseSensitiveIds = true"), "at the top of the file"),
        (
            format!("{TAGS}[publish.a]\npath = 'a.csv'\nlibrary = 'a.toml'"),
            "at the top of the file",
        ),
        (format!("priority = 1\n{TAGS}"), "in a `[register.PATH]`"),
        (format!("{TAGS}column.A.capture_method = 'Full'"), "in a `[register.PATH]`"),
        (format!("{TAGS}uom = 'kg'"), "in a `[register.PATH.column."),
    ] {
        let shown = mistakes(&text);
        assert!(shown.contains(&format!("help: it belongs {home}")), "{shown}");
    }
}

#[test]
fn buxml_is_read_as_xml() {
    let (_folder, builder) = project(&format!("{TAGS}ContentType = 'buxml'"));
    let rows = "<tags><tag><Tag>P-1</Tag><N>1</N></tag><tag><Tag>P-2</Tag></tag></tags>";
    let pump = delivered(builder, "tags", rows);
    assert_eq!((pump.id.as_str(), pump.text("N")), ("P-1", Some("1")));
}

#[test]
fn duplicates_are_ordered_by_time_whatever_their_offsets() {
    let (_folder, builder) = project(&format!("{TAGS}duplicate_order = '<< @Saved >>'"));
    let rows = "Tag,Saved,N\nP-1,2024-10-27T02:10+01:00,2\nP-1,2024-10-27T02:30+02:00,1\n";
    assert_eq!(delivered(builder, "tags", rows).text("N"), Some("2"));
}

#[test]
fn a_group_without_registers_is_a_mistake() {
    let register = TAGS.replace("tags", "'vendor/pumps'");
    let shown = mistakes(&format!("[group.vendro]\npriority = 1\n{register}"));
    assert!(shown.contains("no register is in the group `vendro`\n --> regather.toml:1:8"));
    assert!(shown.contains("did you mean `vendor`?"), "{shown}");
    let shown = mistakes(&format!("[group.tags]\npriority = 1\n{TAGS}"));
    assert!(shown.contains(r#"[register."tags/NAME"]"#), "{shown}");
}

#[test]
fn a_dotted_register_path_is_explained() {
    assert!(mistakes(&TAGS.replace("tags", "epc.tags")).contains(r#"[register."epc/tags"]"#));
}

#[test]
fn names_come_from_the_resolver_and_only_where_they_are_safe() {
    let replace = "name_expression = \"<< @Tag.replace(/(?<n>\\\\d)/, '${n}${n}') >>\"\n";
    let (folder, builder) = project(&format!("state = '${{HOME_OF}}/s'\n{TAGS}{replace}"));
    assert!(shown(&folder, builder.clone()).contains("`${HOME_OF}` has no value"));
    let builder = builder.resolver(|name| (name == "HOME_OF").then(|| "there".to_owned()));
    assert_eq!(delivered(builder, "tags", "Tag,N\nP-1,1\n").name.unwrap(), "P-11");
    assert!(folder.path().join("there/s").is_dir());
    assert!(mistakes("[variables]\nkey = '${KEY}'\n").contains("kept in the state"));
}

#[test]
fn a_secret_is_never_quoted() {
    for text in [
        "[s3]\nsecret_acess_key = 'hunter2'",
        "[s3]\nsecret_access_key = hunter2",
        "[s3]\nsecret_access_key = 'hunter2",
        "[s3]\nhunter2==",
        "[s3]\nsecret_access_key = '''\nhunter2\n''' x",
        "[S3] x # hunter2",
        "s3 = { regoin = 'x', secret_access_key = 'hunter2' }",
        "s3 = {\n  regoin = 'x', key = 'hunter2',\n}",
        "[database.site]\nulr = 'host=db user=me hunter2'",
        "[databse.site]\nurl = 'postgres://me:hunter2@db/plant",
        "databse.site.url = 'postgres://me:hunter2@db/plant'",
        "[database.site]\nurl = 'postgers://me:hunter2@db/plant'",
        "[register.a]\npassword = 'hunter2'",
        "[publish.p]\ndatabase = 'postgres://me:hunter2@db/plant'",
        "[publish.p]\ndatabase = 'host=db password=hunter2'",
        "[connector.c]\nfrom = { database = 'postgres://me:hunter2@db/plant', table = 't' }",
        "[connector.c]\nfrom.file_name = 'a'\nto.path = 'sftp://me:hunter2@host/a.csv'",
        "[connector.c]\nfrom = { file_name = 'a', move_when_done = 'sftp://me:hunter2@host' }\nto.path = 'a.csv'",
    ] {
        let error = project(text).1.build().unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn no_cut_of_a_project_file_causes_a_panic() {
    let text = format!(
        "\u{feff}{TAGS}exclude = \"\"\"\\\n  << 'é\\t'.lft >>\"\"\"\r\ncolumn.'°C' = {{ uom = [] }}\n"
    );
    for (cut, _) in text.char_indices().skip(2) {
        let (_folder, builder) = project(&format!("{}\nbad = 1", &text[..cut]));
        assert!(builder.build().unwrap_err().to_string().starts_with("error"));
    }
}
