# Needs no model: code drafts an announcement and votes on it, and a person reviews it.
#
#   yourcall workflow run announcement.yaml version=2.4 --module announcement.py
name: Announce a release
start_node_id: start
nodes:
  start: {type: start, next_ids: [draft]}
  draft:
    type: action
    next_ids: [checks]
    properties:
      action: draft_announcement
      arguments: {version: "{{ input.version }}"}
  checks: {type: parallel, next_ids: [length, leftovers]}
  length:
    type: action
    name: Short enough?
    next_ids: [verdict]
    properties:
      action: check_length
      arguments: {text: "{{ previous }}", most: 500}
  leftovers:
    type: action
    name: No placeholders?
    next_ids: [verdict]
    properties:
      action: check_placeholders
      arguments: {text: "{{ previous }}"}
  verdict:
    type: vote
    next_ids: [review]
    properties: {threshold: 1}
  review:
    type: human_review
    next_ids: [publish]
    properties:
      reason: Is the announcement of {{ input.version }} ready?
      timeout_minutes: 60
  publish:
    type: action
    next_ids: [end]
    properties:
      action: publish
      arguments: {text: "{{ review }}"}  # with the person's edit
  end: {type: end}
