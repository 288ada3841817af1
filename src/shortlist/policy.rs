//! The team's rules on makers, regions, licences and price.

use crate::{
    domain::{Price, words},
    project::config::Policy,
    registry::Model,
};

/// The rules that there is no data to check, or the one that the model breaks.
pub fn check(policy: &Policy, model: &Model, price: Option<&Price>) -> Result<Vec<String>, String> {
    let allows = |allowed: &[String], value: &str| allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(value));
    if !policy.providers.is_empty()
        && !allows(&policy.providers, &model.provider)
        && !allows(&policy.providers, model.route.name())
    {
        return Err(format!("policy.providers does not allow {}", model.provider));
    }
    let mut unverified = Vec::new();
    match (policy.max_usd_per_million_output, price) {
        (Some(cap), Some(price)) if price.output > cap.0.dollars() => {
            return Err(format!(
                "its ${} per million output tokens is over the policy's ${}",
                price.output,
                cap.0.dollars()
            ));
        }
        (Some(_), None) => unverified.push("policy.max_usd_per_million_output".to_owned()),
        _ => {}
    }
    match &model.license {
        _ if policy.licenses.is_empty() => {}
        Some(license) if !allows(&policy.licenses, license) => {
            return Err(format!("policy.licenses does not allow {license}"));
        }
        Some(_) => {}
        None => unverified.push("policy.licenses".to_owned()),
    }
    // `eu` in the policy covers `eu-west-1`.
    let is_allowed = |region: &String| {
        allows(&policy.regions, region) || region.split_once('-').is_some_and(|(area, _)| allows(&policy.regions, area))
    };
    match &model.region[..] {
        _ if policy.regions.is_empty() => {}
        [] => unverified.push("policy.regions".to_owned()),
        regions if !regions.iter().any(is_allowed) => {
            return Err(format!("policy.regions does not allow {}", words::list(regions)));
        }
        _ => {}
    }
    Ok(unverified)
}
