const WORDS = "release fixes a crash when the peer closes early and speeds up state sync on slow disks".split(" ");

/** Varied enough that compression does not make the queue unrealistically small. */
function plainText(number) {
  const word = (place) => `${WORDS[(number + place * place) % WORDS.length]} ${Bun.hash.crc32(`${number}/${place}`)}`;
  return Array.from({ length: 25 }, (_, place) => word(place)).join(" ");
}

/** About 1.5 KB of escaped HTML. */
export function releaseNotes(number) {
  const point = (place) =>
    `<li>${plainText(number + place).slice(0, 200)} <a href="https://example.org/pull/${place}">#${place}</a></li>\n`;
  return Bun.escapeHTML(
    `<h2>What’s new</h2>\n<p>${plainText(number)}</p>\n<ul>\n${[1, 2, 3].map(point).join("")}</ul>`,
  );
}

/** Entries are numbered across all feeds, and the title holds the number. */
function rss(first, count, text) {
  let items = "";
  for (let number = first + count - 1; number >= first; number--) {
    items += `<item><guid>tag:bench,${number}</guid><title>entry ${number}</title><link>https://example.org/${number}</link><description>${text(number)}</description></item>\n`;
  }
  return `<?xml version="1.0"?>\n<rss version="2.0"><channel><title>Bench</title>\n${items}</channel></rss>`;
}

/**
 * `listed(feed)` gives the first number and the count of the entries that a feed lists now. If the documents are
 * `prepared`, the server takes less of the machine while feedpipe is timed.
 */
export function startFeeds(count, listed, { text = plainText, tls = undefined, prepared = false } = {}) {
  let documents = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    fetch({ url, headers }) {
      const feed = Number(url.slice(url.lastIndexOf("/") + 1));
      const range = listed(feed);
      const etag = `"${range}"`;
      if (headers.get("if-none-match") === etag) return new Response(null, { status: 304 });
      return new Response(prepared ? documents[feed] : rss(...range, text), { headers: { etag } });
    },
  });
  const urls = Array.from({ length: count }, (_, feed) => `${server.url.origin}/${feed}`);
  return {
    block: (keys = "") => `[[feed]]\nurls = ${JSON.stringify(urls)}\n${keys}\n`,
    /** Returns their size. */
    prepare() {
      documents = urls.map((_, feed) => Buffer.from(rss(...listed(feed), text)));
      return documents.reduce((sum, { length }) => sum + length, 0);
    },
    stop: () => server.stop(true),
  };
}

/** Feeds of ten entries at five minutes. In each round after the first, one in a hundred gains an entry. */
export function startFleet(count) {
  const [polls, gained] = [new Uint32Array(count), new Uint32Array(count)];
  const fleet = { polls: 0, news: 0 };
  const { block, stop } = startFeeds(count, (feed) => {
    fleet.polls++;
    if (polls[feed]++ > 0 && (feed + polls[feed]) % 100 === 0) {
      gained[feed]++;
      fleet.news++;
    }
    return [feed * 100 + gained[feed], 10];
  });
  return Object.assign(fleet, { block: `per_host = 32\n${block('interval = "5m"\nbackfill = "none"')}`, stop });
}
