/** The little Markdown that the reference is made of. */

const cell = (text) => String(text).replaceAll('|', '\\|');

export const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');

/** One value or a list of them, each set as code. */
export const code = (value) =>
  [value ?? []]
    .flat()
    .map((each) => `\`${typeof each === 'string' ? each : JSON.stringify(each)}\``)
    .join(', ');

export const subsection = (heading, ...parts) => [`### ${heading}`, ...parts].join('\n\n');

/** `sections` holds the parts under each heading. */
export function page(title, sections) {
  const links = Object.keys(sections).map((heading) => {
    const anchor = heading.toLowerCase().replace(/[^\w -]/g, '');
    return `[${heading}](#${anchor.replaceAll(' ', '-')})`;
  });
  const parts = Object.entries(sections).flatMap(([heading, content]) => [`## ${heading}`, content].flat());
  const head = [
    `# ${title}`,
    '<!-- `npm run docs` writes this page from the code. Do not edit it. -->',
    links.join(' · '),
  ];
  return `${[...head, ...parts].join('\n\n')}\n`;
}
