//! The geometry and labels of a page's figures.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::words;
use crate::{Boundary, Campaign, System};

/// A boundary drawn on a line that rises to the right.
#[derive(Clone, Serialize)]
pub struct NumberLine<'a> {
    pub name: &'a str,
    pub says: &'a str,
    pub quantity: &'a str,
    pub remark: Option<&'a str>,
    /// The lower value first.
    pub sides: [Side; 2],
}

#[derive(Clone, Serialize)]
pub struct Side {
    accepted: bool,
    exact: String,
    /// The same in the unit that people speak of, if that is another.
    familiar: Option<String>,
}

impl<'a> NumberLine<'a> {
    pub fn new(name: &'a str, says: &'a str, boundary: &'a Boundary) -> Self {
        let Boundary { accepted, refused, quantity, unit } = boundary;
        // A handful of the smallest units reads better than a row of zeros.
        let large = accepted.unsigned_abs() >= 100_000;
        let side = |accepted, value| Side {
            accepted,
            exact: words::measure(value, unit),
            familiar: words::in_coins(value, unit).filter(|_| large),
        };
        let mut sides = [side(true, *accepted), side(false, *refused)];
        if refused < accepted {
            sides.reverse();
        }
        Self { name, says, quantity, remark: None, sides }
    }
}

/// A system, with a column for each contract and a row for each arrow, so that no two arrows ever cross.
#[derive(Serialize)]
pub struct Diagram<'a> {
    columns: Vec<&'a str>,
    arrows: Vec<Arrow<'a>>,
}

/// The links from one column to another.
#[derive(Serialize)]
struct Arrow<'a> {
    from: usize,
    to: usize,
    says: Vec<&'a str>,
    inferred: bool,
}

impl<'a> Diagram<'a> {
    pub fn new(system: &'a System) -> Self {
        let mut columns: IndexSet<&str> = system.contracts.iter().map(String::as_str).collect();
        let mut links: IndexMap<_, Vec<&str>> = IndexMap::new();
        for link in &system.links {
            let [from, to] = [&link.from, &link.to].map(|name| columns.insert_full(name).0);
            links.entry((from, to, link.inferred)).or_default().push(&link.says);
        }
        links.sort_keys();
        let arrows = links.into_iter().map(|((from, to, inferred), says)| Arrow { from, to, says, inferred });
        Self { columns: columns.into_iter().collect(), arrows: arrows.collect() }
    }
}

/// Rules reached over time, in a square of side 100 with its origin at the top left.
#[derive(Serialize)]
pub struct Plot {
    /// An SVG path of steps.
    path: String,
    ticks: Vec<Tick>,
    rules: usize,
    reached: usize,
    /// When the last of them was first reached.
    reached_after: f64,
}

#[derive(Serialize)]
struct Tick {
    at: f64,
    label: String,
}

impl Plot {
    /// Time is logarithmic, because most rules fall in the first moments of a long run.
    pub fn new(campaign: &Campaign, seconds: f64) -> Option<Self> {
        let reached = campaign.reach.iter().map(|point| point.rules).max()?;
        let reached_after = campaign.reach.iter().find(|point| point.rules == reached)?.seconds;
        let rules = campaign.rules.max(reached).max(1);
        let end = campaign.reach.iter().map(|point| point.seconds).fold(seconds, f64::max).max(0.01);
        let last_decade = end.log10().floor() as i32;
        let first_reached = campaign.reach.first()?.seconds.max(0.001).log10().floor() as i32;
        let first_decade = first_reached.clamp(last_decade - 3, last_decade - 1).max(-3);
        let start = 10f64.powi(first_decade);
        let x = |time: f64| 100.0 * (time.max(start) / start).ln() / (end / start).ln();
        let y = |count: usize| 100.0 - 100.0 * count as f64 / rules as f64;

        let mut points = campaign.reach.clone();
        points.dedup_by_key(|point| point.rules);
        let steps: String =
            points.iter().map(|point| format!("H{:.2}V{:.2}", x(point.seconds), y(point.rules))).collect();
        let tick = |decade: i32| Tick {
            at: x(10f64.powi(decade)),
            label: match u32::try_from(decade) {
                Ok(decade) => format!("{} s", words::grouped(10u64.saturating_pow(decade))),
                Err(_) => format!("{} ms", 10u32.pow((decade + 3).unsigned_abs())),
            },
        };
        let ticks = (first_decade..first_decade + 4).map(tick).filter(|tick| tick.at <= 100.0).collect();
        Some(Self { path: format!("M0 100{steps}H100"), ticks, rules, reached, reached_after })
    }
}
