#![no_main]

use fathomline_recipes::tx::Transactions;

fathomline_libfuzzer::target!(Transactions = Transactions::default());
