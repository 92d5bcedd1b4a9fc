/** What the projects of languages that have no adapter look like on disk. */
import type { ProjectSupport } from './eco-types-project.ts';

/** The map of a project counts these as source, though the verdict does not. */
export const OTHER_SOURCE = /\.(?:sql|css|lua|ex|dart|zig)$/;

export const project: ProjectSupport = {
  generated: { installed: ['.dart_tool', '.terraform'], vendored: ['Pods'] },
};
