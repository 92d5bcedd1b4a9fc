/** A host's IP addresses, and the pure rule on which addresses are not on the public internet. */
import { lookup } from 'node:dns/promises';
import { BlockList, isIP } from 'node:net';

/** The first row that holds an address names it. */
const RANGES = {
  loopback: '127.0.0.0/8 0.0.0.0/8 ::/127',
  'link-local': '169.254.0.0/16 fe80::/10',
  private: '10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 168.63.129.16/32 fc00::/7 fec0::/10',
  multicast: '224.0.0.0/4 ff00::/8',
  reserved: `192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20`,
};
/** Mapped, NAT64 and 6to4 addresses stand for the IPv4 address inside them. */
const CARRIED = /^(?:::ffff:|64:ff9b::)(\w+):(\w+)$|^2002:(\w*):(\w*)/;

/** What kind of address this is, or `undefined` for a public one. What is not an address is never public. */
export function nonPublicKind(address: string): string | undefined {
  // The URL parser knows every spelling (`0x7f.1`, `2130706433`, `0:0::1`) and writes one.
  const url = `http://${address.includes(':') ? `[${address}]` : address}`;
  const host = URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : '';
  if (!isIP(host)) return 'malformed';
  const carried = CARRIED.exec(host);
  if (carried) {
    const [high, low] = [carried[1] ?? carried[3], carried[2] ?? carried[4]];
    return nonPublicKind(`0x${high}${low?.padStart(4, '0')}`);
  }
  const family = isIP(host) === 4 ? 'ipv4' : 'ipv6';
  return Object.entries(RANGES).find(([, ranges]) => {
    const list = new BlockList();
    for (const [base = '', bits] of ranges.split(/\s+/).map((range) => range.split('/')))
      if (isIP(base) === isIP(host)) list.addSubnet(base, Number(bits), family);
    return list.check(host, family);
  })?.[0];
}

/** IPv4 first, since a missing IPv6 route may fail only by timing out. An address stands for itself. */
export async function lookUp(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).sort((a, b) => a.family - b.family).map(({ address }) => address);
}
