/** A server's name as it stands in a tool's name. */
export function plainName(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9-]+/g) ?? ['server'];
  return words.join('_').slice(0, 30).replace(/_$/, '');
}
