// The service worker. The network comes first, so a new release shows at once; without it, the last one is used.

/** TypeScript cannot know a page's globals and a service worker's at once. */
const worker = /** @type {any} */ (globalThis);
const family = `cerune ${worker.registration.scope} `;
const name = family + RELEASE.hash;

async function install() {
  const cache = await caches.open(name);
  await cache.addAll(["./", ...RELEASE.files].map((file) => new Request(file, { cache: "no-cache" })));
  await worker.skipWaiting();
}

async function activate() {
  const older = (await caches.keys()).filter((other) => other.startsWith(family) && other !== name);
  await Promise.all(older.map((other) => caches.delete(other)));
  await worker.clients.claim();
}

/** @param {Request} request */
async function respond(request) {
  try {
    return await fetch(new Request(request, { cache: "no-cache" }));
  } catch {
    return (await caches.match(request, { cacheName: name, ignoreSearch: true })) ?? Response.error();
  }
}

worker.oninstall = (/** @type {any} */ event) => event.waitUntil(install());
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(activate());
worker.onfetch = (/** @type {any} */ event) => {
  const path = event.request.url.replace(/[?#].*/, "").slice(worker.registration.scope.length);
  if (path === "" || RELEASE.files.includes(path)) event.respondWith(respond(event.request));
};
