#![no_main]

use fathomline_recipes::chain::Chains;

fathomline_libfuzzer::target!(Chains = Chains::new(None).expect("there is no data to read"));
