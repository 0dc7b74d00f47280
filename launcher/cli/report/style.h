#pragma once

namespace berm {

// The page's head but for its title. The policy lets it run and fetch nothing, whatever it may hold.
inline constexpr const char* kReportHead = R"(<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --rule: #dde1e6; --ink: #1b1f24; --dim: #5d6672;
  --blue: #2563c9; --red: #c0272d; --green: #19733a; --amber: #946000; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171b; --panel: #1d2127; --rule: #323943; --ink: #e4e8ee; --dim: #97a1ae;
    --blue: #6ea8ff; --red: #ff7b7f; --green: #62cf88; --amber: #e5b04c; }
}
body { margin: 0 auto; padding: 24px; max-width: 1100px; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 36px 0 10px; font-size: 17px; }
p { margin: 6px 0; }
code, pre { font: 12.5px/1.5 ui-monospace, monospace; unicode-bidi: isolate; }
code, p, td { overflow-wrap: anywhere; }
nav { display: grid; grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); gap: 10px; margin-top: 18px; }
nav a { padding: 10px 14px; border-radius: 8px; background: var(--panel); color: var(--dim); text-decoration: none; }
nav b { display: block; font-size: 22px; color: var(--ink); }
table { width: 100%; border-collapse: collapse; }
th { color: var(--dim); font-weight: 500; text-align: left; }
th, td { padding: 5px 12px 5px 0; border-bottom: 1px solid var(--rule); vertical-align: top; }
th, .tight { white-space: nowrap; }
.tight { width: 1%; }
summary { cursor: pointer; }
pre { margin: 6px 0; padding: 8px 12px; border-radius: 6px; background: var(--panel); white-space: pre-wrap;
  overflow-wrap: anywhere; tab-size: 4; }
.scroll { max-height: 620px; overflow-y: auto; }
.scroll th { position: sticky; top: 0; background: var(--page); }
.file { padding: 5px 0; border-bottom: 1px solid var(--rule); }
.bare { padding-left: 1.06em; }
.kind { display: inline-block; min-width: 72px; color: var(--dim); }
.track { width: 24vw; max-width: 280px; height: 10px; margin-top: 5px; background: var(--panel); overflow: hidden; }
.track div { height: 100%; min-width: 3px; background: currentColor; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 20px; }
figure { margin: 0; }
svg text { fill: var(--dim); font-size: 11px; }
svg path { fill: none; }
svg .area { fill: var(--blue); opacity: .14; }
svg .use { stroke: var(--blue); stroke-width: 1.5; }
svg .axis { stroke: var(--rule); }
svg .limit { stroke: var(--dim); stroke-dasharray: 4 4; }
svg .marks { stroke: var(--red); stroke-width: 2; }
.dim { color: var(--dim); }
.plain { color: var(--blue); }
.good { color: var(--green); }
.bad { color: var(--red); }
.wary { color: var(--amber); }
</style>
)";

}  // namespace berm
