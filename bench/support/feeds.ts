const WORDS = "release fixes a crash when the peer closes early and speeds up state sync on slow disks".split(" ");

/** Varied enough that compression does not make the queue unrealistically small. */
function text(number) {
  const word = (place) => `${WORDS[(number + place * place) % WORDS.length]} ${Bun.hash.crc32(`${number}/${place}`)}`;
  return Array.from({ length: 25 }, (_, place) => word(place)).join(" ");
}

/** Entries are numbered across all feeds, and the title holds the number. */
function rss(first, count) {
  let items = "";
  for (let number = first + count - 1; number >= first; number--) {
    items += `<item><guid>tag:bench,${number}</guid><title>entry ${number}</title><link>https://example.org/${number}</link><description>${text(number)}</description></item>\n`;
  }
  return `<?xml version="1.0"?>\n<rss version="2.0"><channel><title>Bench</title>\n${items}</channel></rss>`;
}

/** `listed(feed)` gives the first number and the count of the entries that a feed lists now. */
export function startFeeds(count, listed) {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request) => new Response(rss(...listed(Number(new URL(request.url).pathname.slice(1))))),
  });
  const urls = Array.from({ length: count }, (_, feed) => `${server.url.origin}/${feed}`);
  return {
    block: (keys = "") => `[[feed]]\nurls = ${JSON.stringify(urls)}\n${keys}\n`,
    stop: () => server.stop(true),
  };
}
