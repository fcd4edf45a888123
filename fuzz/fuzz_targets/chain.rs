#![no_main]

fathomline_libfuzzer::target!(fathomline_recipes::chain::Chains);
