# Two advisers argue, a writer drafts, and a panel votes. A draft that fails is written once more.
# Either way, a person has the last word.
#
#   yourcall workflow run council.yaml question="Should we open on Sundays?" --model openai:gpt-5
name: Council
start_node_id: start
nodes:
  start: {type: start, next_ids: [debate]}
  debate: {type: parallel, next_ids: [advocate, sceptic]}
  advocate:
    type: agent
    name: The case for
    next_ids: [draft]
    properties:
      prompt: "In three sentences, make the best case for yes: {{ input.question }}"
  sceptic:
    type: agent
    name: The case against
    next_ids: [draft]
    properties:
      prompt: "In three sentences, make the best case for no: {{ input.question }}"
  draft:
    type: agent
    name: Recommendation
    next_ids: [panel]
    properties:
      prompt: |
        Question: {{ input.question }}

        For: {{ advocate }}

        Against: {{ sceptic }}

        Write a short recommendation in Markdown.
  panel:
    type: vote
    name: Panel
    next_ids: [review, again]  # if it passes; if not
    properties:
      threshold: 0.67
      voters:
        - {name: Finance, instructions: You care about what it costs.}
        - {name: Staff, instructions: You care about the people who must do it.}
        - {name: Customers, instructions: You care about the people whom it is for.}
  again:
    type: loop
    name: Try again?
    next_ids: [draft, review]  # to repeat; to leave
    properties: {max_rounds: 2}
  review:
    type: human_review
    name: Last word
    next_ids: [end]
    properties:
      reason: "Adopt this recommendation? {{ input.question }}"
      on_reject: draft
  end: {type: end}
