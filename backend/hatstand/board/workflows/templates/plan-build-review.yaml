version: 2
type: kandev_workflow
workflows:
  - name: Plan, build, review
    description: One profile plans, another builds and a third reviews. You have the last word.
    steps:
      - name: Backlog
        position: 0
        color: bg-neutral-400
        is_start_step: true
        allow_manual_move: true
      - name: Plan
        position: 1
        color: bg-purple-500
        allow_manual_move: true
        agent_profile: {agent_name: Planner}
        profile_session_end_policy: park
        auto_advance_requires_signal: true
        prompt: >
          Plan the task “{task_title}”. Read what you need and change nothing.


          {{task_prompt}}


          When the plan is ready, call step_complete and put the whole plan in its handoff:
          the builder sees nothing else of this conversation.
        events:
          on_enter: [{type: enable_plan_mode}, {type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
          on_exit: [{type: disable_plan_mode}]
      - name: Build
        position: 2
        color: bg-blue-500
        allow_manual_move: true
        agent_profile: {agent_name: Builder}
        profile_session_end_policy: park
        auto_advance_requires_signal: true
        wip_limit: 2
        prompt: >
          Build the task “{task_title}” (round {step_entry_number}).


          {{task_prompt}}


          Test your work and, in a git repository, commit it. Then call step_complete, with a
          handoff that tells the reviewer what changed. Any plan or review follows.
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
      - name: Review
        position: 3
        color: bg-orange-500
        allow_manual_move: true
        agent_profile: {agent_name: Reviewer}
        profile_session_start_policy: new
        auto_advance_requires_signal: true
        prompt: >
          Review the work in this folder against the task “{task_title}”.


          {{task_prompt}}


          If it is right, call step_complete. If not, call move_task with the step Build and a
          note that lists what to fix.
        events:
          on_enter: [{type: auto_start_agent}]
          on_turn_complete: [{type: move_to_next}]
      - name: Sign-off
        position: 4
        color: bg-yellow-500
        allow_manual_move: true
        events:
          on_turn_start: [{type: move_to_step, config: {step_position: 2}}]
      - name: Done
        position: 5
        color: bg-green-500
        allow_manual_move: true
        complete_task_on_enter: true
