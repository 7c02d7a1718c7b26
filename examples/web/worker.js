// Answers a limit with the count of primes, or with why there is none.

import { load } from "./primes.js";

onmessage = async ({ data: limit }) => {
  try {
    const { count_primes } = await load();
    postMessage(count_primes(limit));
  } catch (stop) {
    postMessage(stop.message);
  }
};
