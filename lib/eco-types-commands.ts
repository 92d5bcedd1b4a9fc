/** What an ecosystem tells: which of its programs may run, and what they are for. */
export type CommandSupport = Record<string, never>;
