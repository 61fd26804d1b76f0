//! A catalog back to files.

use crate::Param;
use crate::ProjectFiles;
use std::{collections::BTreeMap, fmt::Display};

use serde_json::{Map, Value, json};

use crate::{
    App, Catalog, DataTest, Install, Logic, ModelName, Org, ParamName, Parent, Period, Severity, Source,
    TestRule, Variant, Version, Warehouse,
};

type Projects = BTreeMap<String, ProjectFiles>;

/// Each file's relative path and text. Comments and the layout of the original YAML are not stored, so they are not here.
/// `projects` has the files of each of its dbt projects, by their digest.
pub fn export(catalog: &Catalog, projects: &Projects) -> Result<BTreeMap<String, String>, String> {
    let mut code = BTreeMap::new();
    let mut documents = vec![(
        "sources.yaml".to_owned(),
        json!({ "format": 1, "sources": each(&catalog.sources, |_, it| source(it)) }),
    )];
    let mut names = json!(catalog.names.patterns);
    names["prefix"] = json!(unless(catalog.names.prefix.as_str(), ""));
    documents.extend(
        (catalog.names != Default::default())
            .then(|| ("names.yaml".to_owned(), json!({ "names": lean(names) }))),
    );
    for (key, it) in &catalog.apps {
        let app = app(it, projects, &mut |path, text| {
            _ = code.insert(format!("apps/{key}/{path}"), text.to_owned())
        });
        documents.push((format!("apps/{key}/app.yaml"), json!({ "apps": { key.as_str(): app } })));
    }
    for (key, it) in &catalog.orgs {
        let typed = it.typed_as.as_deref().unwrap_or(key.as_str());
        documents.push((format!("orgs/{key}.yaml"), json!({ "orgs": { typed: org(it) } })));
    }
    for (path, document) in documents {
        code.insert(
            path.clone(),
            serde_saphyr::to_string(&document).map_err(|error| format!("{path}: {error}"))?,
        );
    }
    Ok(code)
}

fn each<'a, K: Display + 'a, V: 'a>(
    items: impl IntoIterator<Item = (&'a K, &'a V)>,
    mut write: impl FnMut(&K, &V) -> Value,
) -> Value {
    items.into_iter().map(|(key, item)| (key.to_string(), write(key, item))).collect::<Map<_, _>>().into()
}

/// Leaves out the keys that say nothing.
fn lean(mut fields: Value) -> Value {
    if let Value::Object(fields) = &mut fields {
        fields.retain(|_, value| !value.is_null() && *value != json!({}));
    }
    fields
}

fn unless<T: PartialEq>(value: T, usual: T) -> Option<T> {
    (value != usual).then_some(value)
}

fn period(period: Option<Period>) -> Option<String> {
    period.map(|period| period.to_string())
}

fn source(it: &Source) -> Value {
    let usual = Source::default();
    lean(json!({
        "contact": it.contact,
        "proxy": unless(it.proxy, usual.proxy),
        "role": it.role,
        "privileges": unless(&it.privileges, &usual.privileges),
        "only_orgs": it.only_orgs,
        "accounts": it.accounts,
        "shared_writes": unless(it.shared_writes, false),
        "fresh_within": period(it.fresh_within),
        "may_be_empty": unless(it.may_be_empty, false),
        "tenant_column": it.tenant_column,
        "loaded_at_column": it.loaded_at_column,
    }))
}

fn app(it: &App, projects: &Projects, save: &mut impl FnMut(&str, &str)) -> Value {
    lean(
        json!({ "title": it.title, "contact": it.contact, "versions": each(&it.versions, |number, it| version(*number, it, projects, save)) }),
    )
}

fn version(number: u32, it: &Version, projects: &Projects, save: &mut impl FnMut(&str, &str)) -> Value {
    let mut sources = each(&it.sources, |_, table| json!(table));
    for (alias, shared) in &it.shared {
        sources[alias.as_str()] = lean(
            json!({ "app": shared.app, "variant": shared.variant, "model": shared.model, "max_age": period(shared.max_age) }),
        );
    }
    let param = |(key, it): (&ParamName, &Param)| {
        let fields =
            json!({ "type": it.kind, "default": it.default, "allow_quotes": unless(it.allow_quotes, false) });
        (it.var.clone().unwrap_or(key.to_string()), lean(fields))
    };
    let params = Map::from_iter(it.params.iter().map(param));
    let mut fields =
        json!({ "sources": sources, "params": params, "idempotent": unless(it.idempotent, false) });
    let mut file = |name: &str, text: &str| {
        let path = format!("v{number}/{name}");
        save(&path, text);
        path
    };
    fields["publish"] = json!(it.publish);
    fields["all_rows"] = json!(unless(&it.all_rows, &Default::default()));
    fields["dashboard"] = lean(json!(it.dashboard));
    match &it.logic {
        Logic::Models(models) => {
            models.iter().for_each(|(key, model)| _ = file(&format!("{key}.sql"), &model.text));
            fields["models"] = json!(format!("v{number}"));
            if !it.tests.is_empty() {
                file("schema.yml", &schema_file(&it.tests));
            }
        }
        Logic::Dbt(project) => {
            let files = projects.get(&project.digest()).into_iter().flat_map(|files| &files.0);
            files.for_each(|(path, text)| _ = file(path, text));
            project.absent.iter().for_each(|alias| fields["sources"][alias.as_str()] = Value::Null);
            (fields["dbt"], fields["publish"]) = (json!(format!("v{number}")), json!(project.publish));
        }
        Logic::Sql(body) => fields["procedure"] = json!({ "file": file("procedure.sql", &body.text) }),
        Logic::Watched(arguments) => fields["procedure"] = json!({ "watched": true, "arguments": arguments }),
        Logic::Python(python) => {
            let file = file("procedure.py", &python.code);
            fields["procedure"] = json!({ "file": file, "handler": python.handler, "runtime": python.runtime, "packages": python.packages });
        }
    }
    lean(fields)
}

fn schema_file(tests: &BTreeMap<ModelName, DataTest>) -> String {
    let mut by_model = BTreeMap::<&ModelName, Vec<Value>>::new();
    for (name, test) in tests {
        let mut arguments = match &test.rule {
            TestRule::Unique | TestRule::NotNull => json!({}),
            TestRule::AcceptedValues(values) => {
                json!({ "values": values, "quote": unless(json!(values)[0].is_string(), true) })
            }
            TestRule::Relationships { to: Parent::Ref(model), field } => {
                json!({ "to": format!("ref('{model}')"), "field": field })
            }
            TestRule::Relationships { to: Parent::Source(alias), field } => {
                json!({ "to": format!("source('{alias}')"), "field": field })
            }
        };
        arguments["column_name"] = json!(test.column);
        let config =
            lean(json!({ "severity": unless(test.severity, Severity::Error), "where": test.filter }));
        let body = lean(json!({ "name": name, "arguments": lean(arguments), "config": config }));
        by_model.entry(&test.model).or_default().push(json!({ test.rule.word(): body }));
    }
    let models =
        Vec::from_iter(by_model.iter().map(|(name, tests)| json!({ "name": name, "data_tests": tests })));
    serde_saphyr::to_string(&json!({ "version": 2, "models": models }))
        .expect("any JSON can be written as YAML")
}

fn org(it: &Org) -> Value {
    lean(json!({
        "title": it.title,
        "contact": it.contact,
        "account": unless(&it.account, &Default::default()),
        "mode": it.mode,
        "suspended": unless(it.suspended, false),
        "members": unless(&it.members, &Default::default()),
        "reads": unless(&it.reads, &Default::default()),
        "tenant": it.tenant,
        "shares_tenant_with": unless(&it.shares_tenant_with, &Default::default()),
        "share_with": unless(&it.share_with, &Default::default()),
        "grants": unless(&it.grants, &Default::default()),
        "credit_quota": it.credit_quota,
        "names": it.names,
        "warehouse": unless(it.warehouse, Warehouse::default()),
        "installs": each(&it.installs, |_, it| install(it)),
    }))
}

fn install(it: &Install) -> Value {
    let variants = each(&it.variants, |_, it| variant(it));
    lean(json!({ "version": it.version, "sources": it.sources, "variants": variants, "custom": it.custom }))
}

fn variant(it: &Variant) -> Value {
    lean(json!({
        "params": it.params,
        "schedule": it.schedule,
        "timezone": it.timezone,
        "timeout": period(it.timeout),
        "wait_for_data": period(it.wait_for_data),
    }))
}
