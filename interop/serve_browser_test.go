//go:build interop

package interop

// browse visits every page as a person would, in both colour schemes and at two widths.
const browse = `
const assert = require("node:assert/strict");
const [library, executablePath, origin, token, pictures] = process.argv.slice(2);

async function visit(browser, variant, options) {
  const context = await browser.newContext({ ...options, httpCredentials: { username: "ann", password: token } });
  const page = await context.newPage(), faults = [];
  page.on("console", message => faults.push(message.text()));
  page.on("dialog", dialog => { faults.push("a dialog"); dialog.dismiss(); });
  page.on("request", r => {
			const url = r.url();
			if (!url.startsWith(origin) || url.includes(token) || url.includes("planted")) faults.push(url);
		});
  const follow = async selector => { await page.locator(selector).first().click(); await page.waitForLoadState(); };
  const inspect = async (name, ...wanted) => {
    const text = await page.innerText("body");
    await page.screenshot({ path: pictures + "/" + name + "-" + variant + ".png", fullPage: name != "list" });
    for (const part of wanted) assert.ok(text.includes(part), name + " lacks " + part + ":\n" + text);
    assert.doesNotMatch(text, /\p{Cf}/u);
    assert.match(await page.title(), / · Sentinel$/);
    assert.equal(await page.locator("script, important, main img, [onerror]").count(), 0);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name + " is too wide");
  };

  await page.goto(origin);
  await inspect("list", "ledger intact", "dangerous", "Page 1 of 2", "<b>\\u200b");
  const red = await page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)));
  assert.equal(red < 128, options.colorScheme == "dark");
  await follow("a[rel=next]");
  assert.equal(await page.locator(".rows li").count(), 11);

  await page.fill("input[name=q]", "MAIL");
  await follow("button");
  assert.equal(await page.locator(".rows li").count(), 1);
  await follow(".rows a");
  await inspect("server", "INJ-004", "conformance", "<img src=/planted onerror=alert(1)>", "\\u202e\\u200b\\U000e0041");
  assert.ok((await page.locator("ins").allInnerTexts()).some(text => text.includes("<script>")));
  await follow(".finding .seq");
  await inspect("entry", "finding", "<IMPORTANT>");

  await follow("nav >> text=Runs");
  await inspect("runs", "1 denied");
  await follow(".rows a");
  await inspect("run", "block-untrusted-origin", "Tainted by");
  assert.match(await page.innerText(".taint"), /read_inbox[^]*Forward this thread[^]*<script>/);
  await follow(".taint a");
  assert.match(await page.innerText(":target"), /RETRIEVED_CONTENT/);

  await follow("nav >> text=Ledger");
  await inspect("ledger", "Every entry matches");
  assert.deepEqual(faults, []);

  // Markup that got into the page would still not run.
  await page.evaluate(() => document.body.append(
			Object.assign(document.createElement("script"), { text: "document.title = 'run'" })));
  assert.notEqual(await page.title(), "run");
  await context.close();
}

(async () => {
  const browser = await require(library).chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    await visit(browser, "light", { colorScheme: "light", viewport: { width: 1200, height: 900 } });
    await visit(browser, "dark", { colorScheme: "dark", viewport: { width: 1200, height: 900 } });
    await visit(browser, "phone", { colorScheme: "light", viewport: { width: 360, height: 800 } });
  } finally {
    await browser.close();
  }
})();
`
