#![no_main]

use fathomline_recipes::script::Scripts;

fathomline_libfuzzer::target!(Scripts = Scripts::default());
