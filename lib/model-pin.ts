/** Compares the hosts that a user pinned with the hosts that answered. */

export interface PinReport {
  /** `null` when no host was pinned. */
  pin: string[] | null;
  /** Replies per host. */
  served: Record<string, number>;
  /** Replies from the first host of the pin. */
  pinTook: number;
  /** Replies from a later host of the pin. */
  pinFellBack: number;
  /** Replies from a host outside the pin. */
  pinMissed: number;
}

/** A pin holds slugs (`deepinfra/fp8`), while a reply carries a display name (`DeepInfra`). */
function hostKey(name: string): string {
  const key = name.toLowerCase().replace(/\/.*|[^a-z\d]/g, '');
  return key === 'googlevertex' ? 'google' : key;
}

/** The host's place in the pin, or -1. */
export function pinRank(pin: readonly string[], host: string): number {
  return pin.findIndex((slug) => hostKey(slug) === hostKey(host));
}

/** A reply that names no host is counted nowhere. */
export function pinReport(pin: readonly string[], servedBy: readonly (string | null)[]): PinReport {
  const hosts = servedBy.filter((host) => host !== null);
  const served = new Map<string, number>();
  for (const host of hosts) served.set(host, (served.get(host) ?? 0) + 1);
  const ranks = pin.length > 0 ? hosts.map((host) => pinRank(pin, host)) : [];
  return {
    pin: pin.length > 0 ? [...pin] : null,
    served: Object.fromEntries(served),
    pinTook: ranks.filter((rank) => rank === 0).length,
    pinFellBack: ranks.filter((rank) => rank > 0).length,
    pinMissed: ranks.filter((rank) => rank < 0).length,
  };
}
