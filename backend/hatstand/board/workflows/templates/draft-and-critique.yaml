version: 2
type: kandev_workflow
workflows:
  - name: Draft and critique
    description: A writer drafts, a critic reads with fresh eyes, and the writer revises for you.
    steps:
      - name: Ideas
        position: 0
        color: bg-neutral-400
        is_start_step: true
        allow_manual_move: true
      - name: Draft
        position: 1
        color: bg-blue-500
        allow_manual_move: true
        agent_profile: {agent_name: Writer}
        profile_session_end_policy: park
        prompt: >
          Write “{task_title}” and save it as draft.md.


          {{task_prompt}}
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
      - name: Critique
        position: 2
        color: bg-orange-500
        allow_manual_move: true
        agent_profile: {agent_name: Critic}
        profile_session_start_policy: new
        prompt: >
          Read draft.md as its audience would. Save what is wrong, unclear or missing as
          critique.md, the gravest first, and leave the draft alone. The brief was:


          {{task_prompt}}
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
      - name: Revise
        position: 3
        color: bg-purple-500
        allow_manual_move: true
        session_target: {kind: step, step_position: 1}
        profile_session_end_policy: park
        prompt: Revise draft.md in the light of critique.md. Say which points you rejected, and why.
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
      - name: Your read
        position: 4
        color: bg-yellow-500
        allow_manual_move: true
        events:
          on_turn_start: [{type: move_to_previous}]
      - name: Done
        position: 5
        color: bg-green-500
        allow_manual_move: true
        complete_task_on_enter: true
