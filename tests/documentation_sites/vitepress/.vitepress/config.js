import taskLists from "markdown-it-task-lists";

export default {
  title: "Tidewatch",
  markdown: { math: true, config: (markdown) => markdown.use(taskLists) },
  themeConfig: {
    nav: [{ text: "Field guide", link: "/guide" }],
    sidebar: [
      { text: "Tidewatch", link: "/" },
      { text: "Field guide", link: "/guide" },
    ],
  },
};
