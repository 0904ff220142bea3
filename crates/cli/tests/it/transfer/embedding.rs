//! Connectors that a host builds in code.

use regather::connector::{
    Connector, Definition, Description, Field, Input, Kind, Output, Rule, Setup,
};
use regather::{Cancel, Category, Error, Id, Mistakes, Pipeline, PipelineBuilder, Register};

use super::Sandbox;

in_both!(objects_reach_a_table_by_a_hosts_rule_inside_a_runtime, a_cancelled_file_is_not_loaded);

struct Shout;

impl Definition for Shout {
    fn describe(&self) -> Description {
        let summary = "Writes the value in capitals.";
        Description { code: "SHOUT", kind: Kind::Field, parameter: "", summary, example: None }
    }

    fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes> {
        setup.convert(|value, out| {
            out.push_str(&value.to_uppercase());
            Ok(())
        });
        Ok(())
    }
}

fn builder(site: &Sandbox) -> PipelineBuilder {
    site.execute("CREATE TABLE pump (id TEXT PRIMARY KEY, make TEXT)");
    let url = site.url.replace("site.db", &site.folder.path().join("site.db").to_string_lossy());
    Pipeline::builder().database("site", url).in_memory()
}

fn objects_reach_a_table_by_a_hosts_rule_inside_a_runtime(site: &Sandbox) {
    let connector = Connector::reading(Input::objects(Category::Tag))
        .writing(Output::table("site", "pump"))
        .with(Field::column("id"))
        .with(Field::column("Make").with(Rule::by_code("shout")));
    let pipeline = builder(site)
        .register(Register::primary("tags", Category::Tag).id(Id::column("Tag")))
        .connector("pumps", connector)
        .connector_rule(Shout)
        .build()
        .unwrap();
    pipeline.deliver("tags", "tags.csv", "Tag,Make\nP-1,Halvern\n").unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let summary = runtime.block_on(async { pipeline.transfer("pumps") }).unwrap();
    assert_eq!((summary.rows.accepted, site.rows("pump")), (1, vec!["P-1|HALVERN".to_owned()]));
}

fn a_cancelled_file_is_not_loaded(site: &Sandbox) {
    site.file("in/a.csv", "id\n1\n").file("in/b.csv", &format!("id\n{}", "2\n".repeat(50_000)));
    let files = site.folder.path().join("in/*.csv");
    let connector = Connector::reading(Input::files(files.to_string_lossy()));
    let cancel = Cancel::default();
    let pipeline = builder(site)
        .connector("pumps", connector.writing(Output::table("site", "pump")))
        .cancelled_by(cancel.clone())
        .on_progress(move |progress| {
            if progress.stage == (regather::Stage::Transferring { file: "b.csv" }) {
                cancel.cancel();
            }
        });
    std::assert_matches!(pipeline.build().unwrap().transfer("pumps"), Err(Error::Cancelled));
    assert_eq!(site.rows("pump"), ["1|~"]);
}
