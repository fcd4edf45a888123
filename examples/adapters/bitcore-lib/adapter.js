// Lets Fathomline compare bitcore-lib's script interpreter with Bitcoin Core. The protocol is in docs/protocol.md.
//
// npm ci --prefix examples/adapters/bitcore-lib
// fathomline fuzz --subject 'exec:node examples/adapters/bitcore-lib/adapter.js'

const readline = require('node:readline');
const { Script, Transaction, crypto } = require('bitcore-lib');

const { Interpreter } = Script;

function script(request) {
  const tx = new Transaction(request.tx);
  request.spent.split(',').forEach((output, index) => {
    const [amount, locking] = output.split(':');
    const satoshis = new crypto.BN(amount);
    tx.inputs[index].output = new Transaction.Output({ satoshis, script: Buffer.from(locking, 'hex') });
  });
  const names = request.flags.split(',').filter(Boolean);
  const flags = names.reduce((all, name) => all | Interpreter[`SCRIPT_VERIFY_${name}`], 0);
  const index = Number(request.input);
  const input = tx.inputs[index];
  const { script: locking, satoshis } = input.output;
  const interpreter = new Interpreter();
  const valid = interpreter.verify(input.script, locking, tx, index, flags, input.getWitnesses() ?? [], satoshis);
  return valid ? 'ok valid=1' : `ok valid=0 reason=${interpreter.errstr}`;
}

function reply(line) {
  const [verb, ...pairs] = line.trim().split(' ');
  if (verb === 'hello') return 'ok targets=script';
  if (verb !== 'script') return 'abstain';
  try {
    return script(Object.fromEntries(pairs.map((pair) => pair.split('='))));
  } catch (error) {
    // The library also refuses by throwing.
    return `ok valid=0 reason=${String(error.message).split('\n')[0]}`;
  }
}

readline.createInterface({ input: process.stdin }).on('line', (line) => console.log(reply(line)));
