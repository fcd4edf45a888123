//! What each severity means to a reader, and to code scanning.

use crate::Finding;

pub struct Severity {
    name: &'static str,
    /// For those whose name does not explain them.
    pub meaning: Option<&'static str>,
    /// On GitHub's scale, where over 9 is critical, 7 high, 4 medium and the rest low.
    pub score: f64,
}

const HIGH: Severity = Severity { name: "high", meaning: None, score: 8.0 };

const SEVERITIES: [Severity; 6] = [
    Severity { name: "critical", meaning: None, score: 9.5 },
    HIGH,
    Severity { name: "medium", meaning: None, score: 5.5 },
    Severity { name: "split", meaning: Some("it can split the chain under today's rules"), score: 9.5 },
    Severity { name: "historic", meaning: Some("it can split a chain only without some soft fork"), score: 5.5 },
    Severity { name: "interface", meaning: Some("no split of a chain was shown"), score: 3.0 },
];

impl Severity {
    /// A finding that states none counts as high.
    pub fn of(finding: &Finding) -> Self {
        SEVERITIES.into_iter().find(|it| Some(it.name) == finding.severity.as_deref()).unwrap_or(HIGH)
    }

    /// Such as `severity: historic; it can split a chain only without some soft fork`.
    pub fn sentence(finding: &Finding) -> Option<String> {
        let meaning = Self::of(finding).meaning.map(|meaning| format!("; {meaning}")).unwrap_or_default();
        Some(format!("severity: {}{meaning}", finding.severity.as_ref()?))
    }
}
