//! The digests of settings that are stored. A change would make every loaded file outdated.

use super::Sandbox;

/// The expected digests are those that release 0.1.0 stored for this project.
const PROJECT: &str = "
    [connector.clean]
    from = { file_name = 'a.csv', text_delimiter = ',', null_values = ['n/a'], row_filter = '<< @id != $least >>' }
    field = [
      { source = 'id' },
      { source = 'use', rule = 'CONVERT ENUMERATED PARAM VALUE', parameter = { preserveUnmapped = true, enumList = { O = 'Office', L = 'Lab' } } },
    ]
    [connector.c]
    from = { connector = 'clean', sample_every = 1 }
    to = { database = 'site', table = 't', row_filter = '<< @id != 9 >>' }
    sequence_field = 'n'
    [register.r]
    category = 'Tag'
    register_type = 'Primary'
    id_column = 'id'
    connector = 'clean'
    [variables]
    least = '0'";

fn create_site() -> Sandbox {
    let site = Sandbox::sqlite();
    site.execute("CREATE TABLE t (id TEXT PRIMARY KEY, use TEXT, n INTEGER)");
    site.project(PROJECT).file("a.csv", "id,use\n1,O\n");
    site
}

#[test]
fn settings_digest_with_feeder_shape_is_stable() {
    let site = create_site();
    site.transfer("c", 0);
    let stored = site
        .connect()
        .query("SELECT settings FROM regather_loads WHERE connector = 'c'", &[])
        .unwrap();
    assert_eq!(stored, [[Some("fbb3f14d4ec6b6627a3c93c38a9a8a66".to_owned())]]);
}

#[test]
fn recipe_of_connector_fed_register_is_stable() {
    let site = create_site();
    site.run("run", 0);
    assert!(site.read(".regather/manifest").unwrap().contains("1718805c54ee5276969dda5ee4099c16"));
}
