//! `bump`: moves the project from one model to another.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Context, Workspace};
use crate::{
    cases::Suite,
    domain::{Error, ModelName, Result, Route, words},
    edit::{self, Change, Move, Skipped},
    exposure::{Inventory, Usage, wording},
    project::{
        Rewrite,
        lock::{self, Lock},
    },
    registry::{Deployment, Provenance},
    sites::{Depth, Role, Scan},
};

pub struct BumpRequest {
    pub from: ModelName,
    pub to: ModelName,
    pub route: Option<Route>,
    pub dry_run: bool,
    pub force: bool,
}

#[derive(Serialize)]
pub struct Bumped {
    schema: &'static str,
    pub from: String,
    pub to: String,
    pub route: Route,
    pub dry_run: bool,
    /// Parameters that a call passes and the new model does not take.
    pub rejected_params: BTreeSet<String>,
    pub changes: Vec<Change>,
    pub skipped: BTreeSet<Skipped>,
    pub warnings: Vec<String>,
    pub lock_updated: bool,
    pub diff: String,
    pull_request: Option<()>,
    pub registry: Provenance,
}

pub fn bump(context: &Context, request: &BumpRequest) -> Result<Bumped> {
    let workspace = context.open()?;
    let (project, registry) = (&workspace.project, &workspace.registry);
    let (from, to) = (request.from.id.as_str(), request.to.id.as_str());
    if from == to {
        return Err(Error::usage(format!("{from} is already the model to move to")).help("name another with --to"));
    }
    let (lock, suite) = (Lock::read(project)?, Suite::load(project)?);
    let scan = workspace.scan(Depth::Models)?;
    let inventory = Inventory::new(project, registry, &scan, lock.as_ref());
    let is_only_local = !inventory.usages.iter().any(|usage| usage.deployment.id == from)
        && scan.calls.iter().any(|call| call.calls(from, Route::Local));
    let route = request
        .from
        .route
        .or(request.route)
        .or(is_only_local.then_some(Route::Local))
        .unwrap_or_else(|| inventory.route_meant(from));

    let target = registry.resolve(&Deployment::new(route, to));
    let rules = target.model.as_ref().and_then(|model| model.parameters.clone()).unwrap_or_default();
    let mut plan = Move { from, to, route, rules }.plan(project, &scan, &inventory, &suite)?;
    // After a bump the new ID is there and the old one is not, and a second run has nothing to do.
    if plan.changes.is_empty()
        && plan.skipped.is_empty()
        && !scan.occurrences.iter().any(|found| found.model == to && (found.role == Role::Use || found.is_sent))
    {
        return Err(not_used(from, route, &scan));
    }
    let mut deployments: Vec<_> = inventory.of(from, route).map(|usage| usage.deployment.clone()).collect();
    deployments.extend(deployments.is_empty().then(|| Deployment::new(route, from)));
    for old in deployments.iter().filter(|_| !request.force) {
        let new = Deployment::new(request.to.route.unwrap_or(route), to).placed(&old.regions, None);
        edit::check_target(old, &new, registry, workspace.today)?;
    }

    let moved = lock
        .as_ref()
        .filter(|_| !plan.changes.is_empty())
        .and_then(|lock| moved_lock(&workspace, lock, &inventory, (from, to, route), plan.leaves_uses));
    let diff = edit::diff(&plan.rewrites, from, to);
    let lock_updated = moved.is_some();
    plan.rewrites.extend(moved);
    if !request.dry_run {
        Rewrite::write_all(project, &plan.rewrites)?;
    }
    Ok(Bumped {
        schema: "swapcheck.bump/v1",
        from: from.to_owned(),
        to: to.to_owned(),
        route,
        dry_run: request.dry_run,
        rejected_params: plan.rejected_params,
        changes: plan.changes,
        skipped: plan.skipped,
        warnings: target
            .ending()
            .and_then(|ending| wording::short_life(to, ending, workspace.today))
            .into_iter()
            .collect(),
        lock_updated,
        diff,
        pull_request: None,
        registry: workspace.provenance(),
    })
}

fn not_used(id: &str, route: Route, scan: &Scan) -> Error {
    let used: BTreeSet<_> = scan.with_role(Role::Use).map(|found| found.model.as_str()).collect();
    let cure = match used.len() {
        1..=20 => words::pick_from(id, &used.into_iter().collect::<Vec<_>>()),
        _ => "`swapcheck` lists the models that it does use".to_owned(),
    };
    Error::usage(format!("this project does not use {id} on {route}")).help(cure)
}

/// Only the moved entries change, so that a bump accepts no drift in the others.
fn moved_lock(
    workspace: &Workspace,
    lock: &Lock,
    inventory: &Inventory,
    (from, to, route): (&str, &str, Route),
    keeps_old: bool,
) -> Option<Rewrite> {
    let mut entries = lock.models.clone();
    for old in inventory.of(from, route) {
        entries.retain(|entry| keeps_old || Some(entry) != old.locked);
        let deployment = Deployment::new(route, to).placed(&old.deployment.regions, None);
        if !entries
            .iter()
            .any(|entry| (entry.id.as_str(), entry.route, &entry.regions) == (to, route, &deployment.regions))
        {
            let resolved = workspace.registry.resolve(&deployment);
            let new = Usage { occurrences: old.occurrences.clone(), declared: old.declared, ..Usage::new(deployment) };
            entries.extend(workspace.outlook(None).item(&new, resolved).lock_entry);
        }
    }
    let moved = Lock::succeeding(Some(lock), entries);
    (moved != *lock).then(|| Rewrite::whole(lock::FILE_NAME, lock.text(), moved.text()))
}
