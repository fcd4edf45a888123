#![no_main]

fathomline_libfuzzer::target!(fathomline_recipes::block::Blocks);
