// Put the studio together, once Gradio has placed its markup.

import { ComposeForm } from "./compose.js";
import { CoverForm } from "./cover.js";
import { stamp, tabs } from "./dom.js";
import { EditForms } from "./edit.js";
import { Jobs } from "./jobs.js";
import { Player } from "./player.js";
import { Result } from "./result.js";
import { ask } from "./server.js";
import { bindShortcuts } from "./shortcuts.js";

const choices = await ask("choices");
const find = (selector) => document.querySelector(`#studio ${selector}`);

for (const row of document.querySelectorAll("#studio .submit")) row.append(stamp("takes"));
for (const more of document.querySelectorAll("#studio [data-part=more] .grid")) more.append(stamp("seed"), stamp("adventure"));

const player = new Player(choices.sound);
const result = new Result(find("#result"), choices, player);
const jobs = new Jobs(find("#job"), result, player);
const openTab = tabs(find("#desk [role=tablist]"));
const compose = new ComposeForm(find("#compose"), choices, jobs);
const cover = new CoverForm(find("#cover"), choices, jobs, result, adopt);
new EditForms(find("#edit"), choices, jobs, result);
bindShortcuts(result);

function reveal(tab) {
  openTab(tab);
  find("#desk").scrollTop = 0;
  find("#desk").scrollIntoView({ block: "start", behavior: "smooth" });
}

function adopt(song) {
  compose.adopt(song);
  reveal("compose");
}

result.first.onclick = () => {
  openTab("compose");
  compose.form.requestSubmit();
};
result.adopt.onclick = () => adopt(result.take.song);
result.sendOn.onclick = () => {
  cover.use(result.take);
  reveal("cover");
};
document.getElementById("studio").classList.add("ready");
