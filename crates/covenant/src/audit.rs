use fathomline_evidence::{Report, Run};
use rayon::prelude::*;
use crate::{baseline, grade, context::Context, contract::Contract, deployment::Deployment, error::{Result, Text}};
pub fn audit(source: &Text, run: &Run) -> Result<Report> {
    let contract = Contract::parse(source)?;
    let slots = contract.parameters(&|_| None)?;
    let given = vec![None; slots.len()];
    let draft = Deployment::new(&contract, slots, given, &[], run.seed)?;
    let context = Context::found(&contract, draft, run)?;
    eprintln!("found {:?}", run.started.elapsed());let program = context.program();
    let baselines: Vec<_> = (0..program.entries.len()).into_par_iter().map(|entry| baseline::find(&context, entry)).collect();
    eprintln!("base {:?}", run.started.elapsed());let graded: Vec<_> = (0..program.checks.len()).into_par_iter().map(|check| {let t=std::time::Instant::now(); let g=grade::grade(&context, &baselines[program.checks[check].entry], check); if t.elapsed().as_millis()>700 {eprintln!("{} {:?} {:?}", g.check.id, g.check.grade, t.elapsed());} g}).collect();
    let t=run.started.elapsed();
    let worlds = crate::world::Worlds::explore(&context, &baselines);
    let t2=run.started.elapsed();
    let haul = crate::oracle::search(&context, &worlds.all, &worlds.roles, crate::oracle::Scope::Whole);
    let findings = haul.attacks.iter().map(|a| fathomline_evidence::Finding { kind: a.kind.name().into(), title: a.title.clone(), details: a.details.clone(), ..Default::default() }).collect();
    Ok(Report { findings, verdict: format!("{t:?} {t2:?} worlds {} roles {:?} {:?}", worlds.all.len(), worlds.roles, haul.remarks), entrypoints: baselines.into_iter().map(|b| b.report).collect(), checks: graded.into_iter().map(|g| g.check).collect(), seconds: run.started.elapsed().as_secs_f64(), cases: context.deployment.cases(), ..Report::default() })
}
