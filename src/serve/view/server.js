// Requests to the server. A failure is thrown as an Error whose message is for the user.

// Undoes the \xNN that stands for a byte which is not text.
function encode(text) {
  return encodeURIComponent(text).replace(/%5Cx([0-9a-f]{2})/g, (whole, hex) => {
    const byte = parseInt(hex, 16);
    return byte <= 0x20 || byte >= 0x7f || [0x3b, 0x5b, 0x5c].includes(byte) ? `%${hex}` : whole;
  });
}

// Leaves out the parameters that are empty.
export function serverUrl(path, parameters) {
  const query = Object.entries(parameters).filter(([, value]) => value)
    .map(([key, value]) => `${key}=${encode(value)}`);
  // fetch() refuses a URL with a password, which the page's own address may have.
  return new URL(`${path}?${query.join('&')}`, location.origin + location.pathname).href;
}

// fetch() gives each byte of a header as one character.
const decodeHeader = (text) => new TextDecoder().decode(Uint8Array.from(text ?? '', (byte) => byte.charCodeAt(0)));

// Returns the JSON of the response as body, and what its headers say.
export async function ask(path, parameters, signal) {
  let response;
  let text;
  try {
    response = await fetch(serverUrl(path, parameters), { signal });
    text = await response.text();
  } catch {
    throw new Error('Cannot reach the server. Press Refresh when it is back.');
  }
  const { ok, status, headers } = response;
  if (!ok) {
    // A proxy's own error is a page of HTML, or empty.
    const reason = headers.get('Content-Type')?.startsWith('text/plain') && text.trim().replace(/^perfpin: /gm, '');
    throw new Error(reason || `The server, or a proxy before it, answered with status ${status}. Press Refresh to try again.`);
  }
  return {
    body: JSON.parse(text),
    covered: { from: headers.get('Perfpin-From'), to: headers.get('Perfpin-To') },
    warning: decodeHeader(headers.get('Perfpin-Warning')),
  };
}
