/** A host's IP addresses, and the pure rule on which addresses are not on the public internet. */
import { BlockList, isIP } from 'node:net';

/** The first kind that holds an address names it. */
const NON_PUBLIC_SUBNETS = {
  loopback: [
    '127.0.0.0/8',
    '0.0.0.0/8', // "this network", which reaches this machine
    '::/127', // `::` and `::1`
  ],
  'link-local': ['169.254.0.0/16', 'fe80::/10'],
  private: [
    '10.0.0.0/8',
    '172.16.0.0/12',
    '192.168.0.0/16',
    '100.64.0.0/10', // carrier-grade NAT
    '168.63.129.16/32', // Azure's host services
    'fc00::/7', // unique local
    'fec0::/10', // site-local
  ],
  multicast: ['224.0.0.0/4', 'ff00::/8'],
  reserved: [
    // For protocols, relays and benchmarks.
    '192.0.0.0/24',
    '192.88.99.0/24',
    '198.18.0.0/15',
    '2001::/23',
    // For documentation.
    '192.0.2.0/24',
    '198.51.100.0/24',
    '203.0.113.0/24',
    '2001:db8::/32',
    '3fff::/20',
    // Not given out. Of IPv6, that is all outside 2000::/3.
    '240.0.0.0/4',
    '::/3',
    '4000::/2',
    '8000::/1',
  ],
};

/** IPv6 addresses that stand for the IPv4 address inside them. The two groups are its halves, in hex. */
const IPV4_CARRIERS = [
  /^::ffff:(\w+):(\w+)$/, // mapped
  /^64:ff9b::(\w+):(\w+)$/, // NAT64
  /^2002:(\w*):(\w*)/, // 6to4
];

/** `subnet` is like `10.0.0.0/8`. An address is never in a subnet of the other IP version, or in a malformed one. */
export function inSubnet(address: string, subnet: string): boolean {
  const [base = '', bits] = subnet.split('/');
  const version = isIP(address);
  if (version === 0 || isIP(base) !== version) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(base, Math.min(Number(bits), version === 4 ? 32 : 128), family);
  return list.check(address, family);
}

/** An address as a URL or a Host header writes it: an IPv6 one in brackets. */
export function bracketed(address: string): string {
  return address.includes(':') ? `[${address}]` : address;
}

/** What kind of address this is, or `undefined` for a public one. What is not an address is never public. */
export function nonPublicKind(address: string): string | undefined {
  // The URL parser knows every spelling (`0x7f.1`, `2130706433`, `0:0::1`) and writes one.
  const url = `http://${bracketed(address)}`;
  const host = URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : '';
  if (!isIP(host)) return 'malformed';
  for (const carrier of IPV4_CARRIERS) {
    const [carried, high = '', low = ''] = carrier.exec(host) ?? [];
    if (carried) return nonPublicKind(`0x${high}${low.padStart(4, '0')}`);
  }
  for (const [kind, subnets] of Object.entries(NON_PUBLIC_SUBNETS)) {
    if (subnets.some((subnet) => inSubnet(host, subnet))) return kind;
  }
  return undefined;
}

/** IPv4 first, since a missing IPv6 route may fail only by timing out. An address stands for itself. */
export async function lookUp(host: string): Promise<string[]> {
  const { lookup } = await import('node:dns/promises');
  const found = await lookup(host, { all: true });
  return found.sort((a, b) => a.family - b.family).map(({ address }) => address);
}
