//! Pickers and catalogues that still offer models which are going. They warn, and never fail.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Inventory, Outlook};
use crate::{
    domain::Location,
    registry::Deployment,
    sites::{Occurrence, Role, Scan},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OfferedFile {
    /// Of the first such entry.
    #[serde(flatten)]
    pub location: Location,
    /// Those that have ended, or end inside the window.
    pub models: BTreeSet<String>,
}

pub fn ending_offers(outlook: &Outlook, inventory: &Inventory, scan: &Scan) -> Vec<OfferedFile> {
    let mut known = HashMap::new();
    let mut is_ending = |offer: &&'_ Occurrence| {
        *known.entry((offer.model.clone(), offer.route)).or_insert_with(|| {
            let deployment =
                Deployment::new(offer.route.unwrap_or_else(|| inventory.route_for(&offer.model)), &offer.model);
            outlook.registry.resolve(&deployment).ending().is_some_and(|ending| outlook.is_near(ending))
        })
    };
    let ending: Vec<_> = scan.with_role(Role::Offered).filter(|offer| is_ending(offer)).collect();
    let file = |offers: &[&Occurrence]| OfferedFile {
        location: offers[0].location.clone(),
        models: offers.iter().map(|offer| offer.model.clone()).collect(),
    };
    ending.chunk_by(|a, b| a.location.file == b.location.file).map(file).collect()
}
