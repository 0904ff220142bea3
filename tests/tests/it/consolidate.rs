//! How registers together make an object.

use regather::{Category, Code, Value};

use crate::support::{A, B, Project};

#[test]
fn the_best_priority_wins_and_deleting_it_uncovers_the_next() {
    let project =
        Project::new(&[A, "priority = 2", B, "priority = 1\ndelete_where = \"<< @Make = '-' >>\""]);
    project
        .csv("a.csv", "Tag,Make,Area / P-1,x,A / P-2,x,A")
        .csv("b1.csv", "Tag,Make /  p-1 , y / P-2,")
        .run();
    assert_eq!(project.objects(), ["P-1 Make=y Area=A", "P-2 Make=x Area=A"]);
    let offers = project.snapshot().explain(Category::Tag, "p-1").unwrap().unwrap();
    let shown: Vec<_> = offers
        .iter()
        .map(|it| (&*it.attribute, it.value.to_string(), it.wins, &*it.register))
        .collect();
    assert_eq!(
        shown,
        [
            ("Make", "y".into(), true, "b"),
            ("Make", "x".into(), false, "a"),
            ("Area", "A".into(), true, "a")
        ]
    );
    assert_eq!(
        (&offers[0].raw, offers[0].column.as_deref()),
        (&Some(Value::from(" y")), Some("Make"))
    );
    project.csv("b2.csv", "Tag,Make / P-1,-").run();
    assert_eq!(
        (project.changes(), &*project.objects()[0]),
        (vec!["changed P-1".to_owned()], "P-1 Make=x Area=A")
    );
}

#[test]
fn a_column_can_have_its_own_priority_and_a_beaten_value_changes_nothing() {
    let project = Project::new(&[A, "priority = 1", B, "column.Y.priority = 0"]);
    project.csv("a.csv", "Tag,X,Y / P-1,a,a").csv("b.csv", "Tag,X,Y / P-1,b,b").run();
    let summary = project.csv("a.csv", "Tag,X,Y / P-1,a,c").run();
    assert_eq!((summary.run, summary.objects), (2, Default::default()));
    assert_eq!(project.objects(), ["P-1 X=a Y=b"]);
}

#[test]
fn a_tie_goes_to_the_first_path_and_is_reported_if_the_values_differ() {
    let project = Project::new(&[&A.replace("register.a", "register.z"), B]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-2,1").csv("b.csv", "Tag,X / P-1,1 / P-2,2").run();
    assert_eq!(project.objects(), ["P-1 X=1", "P-2 X=2"]);
    assert_eq!(project.noted(), ["priority-tie a.csv:3"]);
}

#[test]
fn the_best_primary_spells_the_id_and_any_gives_the_class_and_name() {
    let named = "name_column = 'N'\nclass_column = 'C'";
    let project =
        Project::new(&[A, named, &B.replace("Secondary", "Primary"), named, "priority = 1"]);
    project.csv("a.csv", "Tag,N,C / p-1,Feed,pump").csv("b.csv", "Tag,N,C / P-1,,motor").run();
    assert_eq!(project.objects(), ["P-1 (motor) \"Feed\""]);
}

#[test]
fn an_orphan_is_reported_when_it_arrives_or_loses_its_object() {
    let project = Project::new(&[A, "capture_method = 'Full'", B]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-3,3").csv("b.csv", "Tag,Y / P-1,1 / P-2,2").run();
    assert_eq!(project.noted(), ["orphan-record b.csv:3"]);
    project.csv("a.csv", "Tag,X / P-2,2 / P-3,3").run();
    assert_eq!(project.noted(), ["orphan-record b.csv:2"]);
    assert_eq!(project.objects(), ["P-2 X=2 Y=2", "P-3 X=3"]);
}

#[test]
fn categories_are_kept_apart_and_listed_in_order() {
    let project = Project::new(&[A, &B.replace("Secondary", "Primary"), "category = 'Documents'"]);
    project.csv("a.csv", "Tag,X / N-1,tag").csv("b.csv", "Tag,X / N-1,doc").run();
    assert_eq!(project.objects(), ["N-1 X=doc", "N-1 X=tag"]);
}

#[test]
fn a_header_that_is_spelt_anew_changes_every_object_that_shows_it() {
    let project = Project::new(&[A, B]);
    project.csv("a1.csv", "Tag / P-1 / P-2").csv("b.csv", "Tag,make / P-1,x").run();
    project.csv("a2.csv", "Tag,MAKE / P-2,y").run();
    assert_eq!(project.changes(), ["changed P-1", "changed P-2"]);
}

#[test]
fn validation_finds_each_kind_of_fault_in_the_objects_as_they_stand() {
    let library = r#"
        [library.class]
        equipment = { abstract = true, required = ["status"], naming = ["tag"] }
        pump = { extends = "equipment" }
        [library.attribute]
        status = { values = ["Design", "Installed"] }
        serial = { pattern = '\d+' }
        parent = { association = "Tag" }
        drawing = { association = "Doc" }
        [library.naming.tag]
        elements = [{ pattern = 'P' }, { prefix = "-", pattern = '\d' }]
    "#;
    let project = Project::new(&[library, A, "class_column = 'C'\npriority = 1", B]);
    project.csv("a.csv", "Tag,C,status,serial,parent,drawing / P-1,pump,installed,1,p-2,D / P-2,pump,,x,P-9, / V-3,equipment,Lost,,,");
    project.csv("b.csv", "Tag,status / P-1,Design / P-8,Design").run();
    let mut found = Vec::new();
    let keep = |finding: regather::Finding| {
        found.push((finding.id.unwrap(), finding.code));
        Ok(())
    };
    project.snapshot().validate(keep).unwrap();
    let expected = [
        ("P-1", Code::Conflict),
        ("P-2", Code::MissingAttribute),
        ("P-2", Code::BadPattern),
        ("P-2", Code::DanglingReference),
        ("P-8", Code::OrphanRecord),
        ("V-3", Code::AbstractClass),
        ("V-3", Code::BadName),
        ("V-3", Code::NotInList),
    ];
    assert_eq!(found, expected.map(|(id, code)| (id.to_owned(), code)));
}
