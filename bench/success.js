/** `node bench/success.js --help`: how many tasks an agent really completes, with a model that you name. */
import '../test/support/register.js';

// Imported late, because it uses lib/*.ts through the hook above.
const { main } = await import('./success/main.js');
process.exitCode = await main(process.argv.slice(2));
