"""The review API: what staff do in the queue, for a helpdesk or a chat tool that holds a personal token."""
