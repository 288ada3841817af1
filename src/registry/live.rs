//! A provider's own word on a model, asked for just now. It outranks every layer of the registry.

use super::{Event, EventType, Listing, Model, Resolved};
use crate::domain::{Date, Route};

pub struct LiveFact {
    pub route: Route,
    pub id: String,
    pub lifecycle: Lifecycle,
    pub source: String,
}

#[derive(Clone, Copy)]
pub enum Lifecycle {
    /// No end is announced.
    Active,
    /// Still served.
    Ending(Option<Date>),
    Retired(Option<Date>),
}

impl LiveFact {
    pub(super) fn apply(&self, resolved: &mut Resolved, today: Date) {
        let retirement = resolved.events.iter().find(|event| event.kind == EventType::Retirement).cloned();
        resolved.events.retain(|event| event.kind != EventType::Retirement);
        resolved.model.get_or_insert_with(|| Model::new(self.route, &self.id, &self.source)).status = Listing::Active;
        let (day, is_served) = match self.lifecycle {
            Lifecycle::Active => return resolved.overruled = retirement,
            Lifecycle::Ending(day) => (day, true),
            Lifecycle::Retired(day) => (day.filter(|day| *day < today).or(today.yesterday().ok()), false),
        };
        let mut event = Event::new(self.route, &self.id, EventType::Retirement, day, &self.source, today);
        // Only Anthropic tells an overdue retirement from one that has happened.
        event.detail.recheck = is_served && event.is_past(today) && self.route == Route::Anthropic;
        event.notes = Some(match event.detail.recheck {
            true => "The provider says just now that it is overdue, and still served.".to_owned(),
            false => "The provider says so just now.".to_owned(),
        });
        if let Some(known) = retirement {
            (event.to, event.successor_basis) = (known.to, known.successor_basis);
        }
        resolved.events.push(event);
    }
}
