/** The look of the reviewer's page. No meaning rests on colour alone. */
export const STYLE = `
:root {
  --page: #fff; --panel: #f5f6f8; --rule: #d5d9df; --text: #1b1f24; --quiet: #525a65; --link: #0b57c2;
  --good: #12612f; --good-ground: #ddf5e4; --doubt: #6b4a00; --doubt-ground: #fdf2cc;
  --bad: #a01a24; --bad-ground: #fde6e6; --added: #edf3fc;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111418; --panel: #1b2027; --rule: #363d47; --text: #e7eaee; --quiet: #a5aeba; --link: #86b7ff;
    --good: #84dfa0; --good-ground: #132c1d; --doubt: #f0cb6a; --doubt-ground: #322a11;
    --bad: #ffa3a3; --bad-ground: #3a191c; --added: #172336;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 16px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 68rem; margin: 0 auto; padding: 1.5rem 1rem; }
h1 { margin: 0; font-size: 1.6rem; line-height: 1.25; }
h2 { margin: 2rem 0 .6rem; font-size: 1.15rem; }
p, ul, dd, figure { margin: 0; }
ul { padding: 0; list-style: none; }
a { color: var(--link); text-underline-offset: .3em; }
a:has(code) { display: inline-block; padding: 1px 0; }
code, pre, .line { font: 13px/1.55 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace; }
pre { margin: 0; padding: .75rem; border-radius: 6px; background: var(--panel); white-space: break-spaces; }
summary { cursor: pointer; }
footer { margin-top: 2.5rem; }
.quiet { color: var(--quiet); font-size: 14px; }

.good, .pinned { --tone: var(--good); --ground: var(--good-ground); }
.doubt, .only-run, .note { --tone: var(--doubt); --ground: var(--doubt-ground); }
.not-watched { --tone: var(--quiet); --ground: var(--added); }
.bad, .never-run, .error { --tone: var(--bad); --ground: var(--bad-ground); }

header { padding: 1rem 1.25rem; border-left: 6px solid var(--tone); border-radius: 6px; background: var(--ground); }
.verdict { color: var(--tone); font-weight: 700; letter-spacing: .06em; text-transform: uppercase; }
.why { margin-top: .6rem; white-space: pre-line; }
.places > * { margin-right: .6rem; }
dl { margin: 1rem 0 0; }
dl > div { display: grid; grid-template-columns: 13rem minmax(0, 1fr); padding: .4rem 0; border-bottom: 1px solid var(--rule); }
dt { color: var(--quiet); }
dd code { margin-right: .4rem; }
mark { padding: 0 .2rem; border-radius: 3px; background: var(--bad-ground); color: var(--bad); font-weight: 700; }
.more > summary { padding: .15rem 0; color: var(--link); }
.spaced li { margin-bottom: .35rem; }

.legend { display: flex; flex-wrap: wrap; gap: .3rem 1.25rem; }
.chip { display: inline-block; padding: 0 .5rem; border-radius: 1rem; background: var(--ground); color: var(--tone); font-size: 13px; font-weight: 600; }
summary .chip { margin-right: .3rem; }
.file { margin-top: 1rem; border: 1px solid var(--rule); border-radius: 6px; overflow: hidden; }
.file > summary { padding: .5rem .75rem; background: var(--panel); }
.file > summary code { font-weight: 700; }
.line { display: grid; grid-template-columns: 3.2rem 1.2rem minmax(0, 1fr) auto; border-left: 4px solid var(--tone, transparent); }
.line code { white-space: break-spaces; tab-size: 4; }
.line:target { outline: 2px solid var(--link); outline-offset: -2px; scroll-margin-top: 30vh; }
.added { background: var(--ground, var(--added)); }
.removed { background: var(--panel); color: var(--quiet); }
.number, .sign, .mark { user-select: none; white-space: nowrap; }
.number { color: var(--quiet); text-align: right; }
.sign { text-align: center; }
.mark { padding: 0 .6rem; color: var(--tone); font-family: system-ui, sans-serif; font-weight: 600; }
.gap { padding-left: 2.4rem; color: var(--quiet); line-height: 1.2; }
.finding { margin: .35rem .75rem .5rem 4.65rem; padding: .35rem .6rem; font-size: 14px; white-space: pre-line; }
.finding.note, .finding.error { border: 1px solid var(--tone); border-radius: 6px; }
.finding b { margin-right: .3rem; color: var(--tone); }

.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 26rem), 1fr)); gap: 1rem; }
img { display: block; max-width: 100%; border: 1px solid var(--rule); border-radius: 6px; }

@media (max-width: 40rem) {
  main { padding: .75rem; }
  h1 { font-size: 1.3rem; }
  header { padding: .75rem; }
  dl > div { display: block; }
  .line { grid-template-columns: 2.2rem 1rem minmax(0, 1fr) auto; }
  .line code { tab-size: 2; }
  .mark { padding: 0 .3rem; }
  .finding { margin-left: .75rem; }
}
`;
