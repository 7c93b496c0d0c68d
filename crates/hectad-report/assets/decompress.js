// Decompresses the page's payloads on demand.

function openPayload(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

const decompressPayload = (id) => openPayload(id).text();
const decompressBytes = async (id) => new Uint8Array(await openPayload(id).arrayBuffer());

