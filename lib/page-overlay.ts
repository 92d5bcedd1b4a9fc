/// <reference lib="dom" />
/** Reads the error screens that frameworks lay over a page. These functions run inside it. */

/** A development badge is no part of the page, and would make a blank one seem drawn. */
export function hideDevTools(): void {
  const BADGES = 'nextjs-portal, astro-dev-toolbar, #nuxt-devtools-container, #__vue-devtools-container__';
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`${BADGES} { display: none !important }`);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
}

/** The message of the error screen, if one is up. */
export function overlayMessage(): string | undefined {
  // `parts` hold the message, in the host's shadow root or frame if it has one. Only a message with the `sign` counts.
  const OVERLAYS = [
    { host: 'vite-error-overlay', parts: '.message-body, #message-content, .file', sign: /./ },
    {
      // It also opens for what a page merely logs, and for errors from which React recovers.
      host: 'nextjs-portal',
      parts: '#nextjs__container_errors_label, #nextjs__container_errors_desc, [data-nextjs-terminal] pre',
      sign: /^(?:Build Error|Failed to compile|Server Error|(?:Unhandled )?Runtime \w*Error)/,
    },
    // It also opens for warnings.
    { host: '#webpack-dev-server-client-overlay', parts: 'body', sign: /ERROR/ },
    // React Router's own error boundary, which also answers for a route that does not exist.
    { host: 'body', parts: 'h2, h2 + h3', sign: /^Unexpected Application Error!(?! 4\d\d)/ },
  ];
  for (const { host, parts, sign } of OVERLAYS) {
    for (const element of document.querySelectorAll<HTMLIFrameElement>(host)) {
      const root = element.shadowRoot ?? element.contentDocument ?? element;
      const message = [...root.querySelectorAll(parts)].map((part) => part.textContent).join(' ');
      if (sign.test(message)) return message.slice(0, 2000);
    }
  }
  return undefined;
}
