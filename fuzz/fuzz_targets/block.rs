#![no_main]

use fathomline_recipes::block::Blocks;

fathomline_libfuzzer::target!(Blocks = Blocks::default());
