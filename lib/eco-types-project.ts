/** What an ecosystem tells: what its projects look like on disk. */
export type ProjectSupport = Record<string, never>;
