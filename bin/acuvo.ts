/** The entry point. */
void import('../lib/cli-main.ts').then(({ main }) => main(process.argv.slice(2), process.env));
